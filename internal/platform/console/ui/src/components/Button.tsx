import type { ComponentProps } from "react";

interface Props extends ComponentProps<"button"> {
  variant?: "default" | "primary" | "danger" | "quiet";
  /** Its request is under way. */
  busy?: boolean;
}

export function Button({ variant = "default", busy = false, disabled = false, ...rest }: Props) {
  return <button type="button" className={`button ${variant}`} aria-busy={busy} disabled={disabled || busy} {...rest} />;
}
