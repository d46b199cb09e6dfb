import { useState } from "react";
import { Field } from "../components/Field";

/** An RFC 3339 time as a datetime-local input has it: in the reader's zone, to the second. */
function toLocal(time: string): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return "";
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** Its value is in UTC, so that a link means the same in every zone. */
export function TimeFilter({ label, value, onChange }: { label: string; value: string; onChange: (value: string) => void }) {
  // What is being typed is kept here, since the URL follows too late for the input.
  const [typed, setTyped] = useState<string>();
  return (
    <Field
      label={label}
      type="datetime-local"
      step={1}
      max="9999-12-31T23:59:59"
      value={typed ?? toLocal(value)}
      onBlur={() => setTyped(undefined)}
      onChange={(local) => {
        setTyped(local);
        onChange(local && new Date(local).toISOString());
      }}
    />
  );
}
