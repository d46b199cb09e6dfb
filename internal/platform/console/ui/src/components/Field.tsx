import { useId, type ComponentProps } from "react";

interface Props extends Omit<ComponentProps<"input">, "onChange"> {
  label: string;
  hint?: string;
  error?: string;
  /** Values to suggest. */
  options?: readonly string[];
  onChange: (value: string) => void;
}

/** A text input with its label, and a hint or an error. */
export function Field({ label, hint, error, options, onChange, ...rest }: Props) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <input
        id={id}
        list={options && `${id}-options`}
        aria-invalid={Boolean(error)}
        aria-describedby={`${id}-note`}
        autoComplete="off"
        spellCheck={false}
        onChange={(event) => onChange(event.target.value)}
        {...rest}
      />
      {options && (
        <datalist id={`${id}-options`}>
          {options.map((option) => (
            <option key={option} value={option} />
          ))}
        </datalist>
      )}
      <small id={`${id}-note`} className={error ? "error" : "muted"}>
        {error ?? hint}
      </small>
    </div>
  );
}
