import { useState } from "react";
import { Field } from "../components/Field";

/** An RFC 3339 time as a datetime-local input has it: in the reader's zone, to the second. */
function toLocal(time: string): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return "";
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

interface Props {
  label: string;
  /** It ends a range, and so stands for the end of its second. */
  end?: boolean;
  value: string;
  onChange: (value: string) => void;
}

/** Its value is in UTC, so that a link means the same in every zone. */
export function TimeFilter({ label, end, value, onChange }: Props) {
  // What is being typed is kept here, since the URL follows too late for the input.
  const [typed, setTyped] = useState<string>();
  const [incomplete, setIncomplete] = useState(false);
  return (
    <Field
      label={label}
      type="datetime-local"
      step={1}
      max="9999-12-31T23:59:59"
      value={typed ?? toLocal(value)}
      error={incomplete && !value ? "Incomplete, so it is not applied" : undefined}
      onBlur={({ target }) => {
        setTyped(undefined);
        setIncomplete(target.validity.badInput);
      }}
      onChange={(local) => {
        setTyped(local);
        setIncomplete(false);
        onChange(local && new Date(local).toISOString().replace(".000Z", end ? ".999999Z" : "Z"));
      }}
    />
  );
}
