import { Fragment, type ReactNode } from "react";

/** Named values, but for those that are missing. */
export function Facts({ of }: { of: Record<string, ReactNode> }) {
  return (
    <dl className="ops-facts">
      {Object.entries(of)
        .filter(([, value]) => value !== undefined)
        .map(([name, value]) => (
          <Fragment key={name}>
            <dt className="muted">{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
    </dl>
  );
}
