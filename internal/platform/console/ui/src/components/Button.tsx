import type { ComponentProps } from "react";

interface Props extends ComponentProps<"button"> {
  variant?: "default" | "primary" | "danger" | "quiet";
  /** Its request is under way. It does nothing meanwhile, but keeps the focus. */
  busy?: boolean;
}

export function Button({ variant = "default", busy = false, onClick, ...rest }: Props) {
  return (
    <button
      type="button"
      className={`button ${variant}`}
      aria-busy={busy}
      aria-disabled={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    />
  );
}
