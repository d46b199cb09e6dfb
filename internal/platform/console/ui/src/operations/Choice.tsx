import { useId } from "react";

interface Props {
  label: string;
  value: string;
  /** Each value with its text. */
  options: [string, string][];
  onChange: (value: string) => void;
}

/** A filter's drop-down list. It also shows a value from the URL that is not among the options. */
export function Choice({ label, value, options, onChange }: Props) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <select id={id} value={value} onChange={(event) => onChange(event.target.value)}>
        {options.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
        {!options.some(([option]) => option === value) && <option value={value}>{value}</option>}
      </select>
    </div>
  );
}

/** The options of a filter that may be left open, from names or from a table of labels. */
export function anyOf(values: string[] | Record<string, { label: string }>): [string, string][] {
  const options = Array.isArray(values)
    ? values.map((value): [string, string] => [value, value])
    : Object.entries(values).map(([value, { label }]): [string, string] => [value, label]);
  return [["", "Any"], ...options];
}
