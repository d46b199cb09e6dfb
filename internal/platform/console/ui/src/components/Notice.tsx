import type { ReactNode } from "react";
import type { Tone } from "./Badge";

/** A message in the flow of a page. */
export function Notice({ tone = "info", children }: { tone?: Tone; children: ReactNode }) {
  return (
    <div className={`notice tone-${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {children}
    </div>
  );
}

/** Why an action has failed, if it has. */
export function Failure({ error }: { error: Error | null }) {
  return error && <Notice tone="bad">{error.message}</Notice>;
}
