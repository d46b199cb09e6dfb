import type { ComponentProps } from "react";

interface Props extends ComponentProps<"input"> {
  side: string;
  topic: string;
  shown: number;
  total: number;
}

/** The title of a side of the board, and its filter. */
export function SideHead({ side, topic, shown, total, children, ...filter }: Props) {
  return (
    <div className="side-head">
      <div className="row">
        <h3>{side}</h3>
        <code className="muted truncate" title={topic}>
          {topic}
        </code>
        <small className="muted push">
          {shown < total && `${shown} of `}
          {total} {total === 1 ? "field" : "fields"}
        </small>
      </div>
      <div className="row">
        <input autoComplete="off" spellCheck={false} aria-label={filter.placeholder} {...filter} />
        {children}
      </div>
    </div>
  );
}
