import { useState, type ComponentProps } from "react";
import { Field } from "./Field";

interface Props<T> extends Omit<ComponentProps<typeof Field>, "value" | "onChange"> {
  value: T;
  read: (text: string) => T;
  write: (value: T) => string;
  onChange: (value: T) => void;
}

/** An input for a value that is not text. It keeps what was typed for as long as that means the value. */
export function ParsedField<T>({ value, read, write, onChange, ...rest }: Props<T>) {
  const [typed, setTyped] = useState<string>();
  const written = write(value);
  return (
    <Field
      {...rest}
      value={typed !== undefined && write(read(typed)) === written ? typed : written}
      onBlur={() => setTyped(undefined)}
      onChange={(text) => {
        setTyped(text);
        onChange(read(text));
      }}
    />
  );
}
