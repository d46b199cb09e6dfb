import { useEffect, useState, type ComponentProps, type KeyboardEvent, type ReactNode } from "react";
import { flushSync } from "react-dom";
import type { Row } from "./fields";
import { stepFrom } from "./focus";
import type { Editor } from "./useEditor";
import { useSize } from "./useSize";
import type { Faults } from "./useTrial";

/** All rows are of one height, so that lines are placed without measuring them. */
export const rowHeight = 28;
/** How far beyond the edges of the list its rows are rendered. */
const overscan = 20 * rowHeight;

interface Props extends Omit<ComponentProps<"div">, "onScroll"> {
  rows: Row[];
  editor: Editor;
  faults: Faults;
  /** The field that is being connected. */
  active?: string;
  /** What stands in place of an unknown type. */
  unknown?: string;
  onPick: (row: Row) => void;
  scroll: number;
  onScroll: (top: number) => void;
  /** What follows the rows. */
  children: ReactNode;
}

/** The fields of one side. They are one tab stop, and the arrow keys move among them. Only those near the view are rendered. */
export function FieldList({ rows, editor, faults, active, unknown, onPick, scroll, onScroll, children, ...rest }: Props) {
  const [ref, { height }] = useSize();
  const [focused, setFocused] = useState<string>();
  const stop = rows.find((row) => row.path === focused) ?? rows[0];
  const selected = rows.find((row) => editor.selected !== undefined && row.mappings.includes(editor.selected));
  const selectedAt = selected && rows.indexOf(selected);
  useEffect(() => {
    if (selectedAt !== undefined) ref.current?.querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
  }, [ref, selectedAt]);

  const onKeyDown = (event: KeyboardEvent, { mappings: [index] }: Row, at: number) => {
    if ((event.key === "Delete" || event.key === "Backspace") && index !== undefined) editor.remove(index);
    const next = stepFrom(event, rows, at);
    if (!next) return;
    flushSync(() => setFocused(next.path));
    ref.current?.querySelector<HTMLElement>('[tabindex="0"]')?.focus();
  };
  return (
    <div ref={ref} className="field-list" role="group" onScroll={(event) => onScroll(event.currentTarget.scrollTop)} {...rest}>
      <div className="field-rows" style={{ height: rows.length * rowHeight }}>
        {rows.map((row, at) => {
          const top = at * rowHeight;
          if ((top < scroll - overscan || top > scroll + height + overscan) && row !== stop && row !== selected) return null;
          const fault = row.mappings.map((index) => faults.get(index)).find(Boolean);
          const excluded = row.mappings.length > 0 && row.mappings.every((index) => editor.mappings[index]?.excluded);
          const name = row.path || "(root)";
          return (
            <button
              key={row.path}
              type="button"
              className="field-row"
              style={{ top, height: rowHeight }}
              tabIndex={row === stop ? 0 : -1}
              title={fault ? `${name}: ${fault.reason}` : name}
              aria-label={name}
              aria-description={[row.type, row.mappings.length > 0 && (excluded ? "excluded" : "mapped"), fault?.reason]
                .filter(Boolean)
                .join(", ")}
              aria-current={row === selected}
              aria-pressed={row.path === active}
              data-path={row.path}
              data-state={fault ? "faulty" : excluded ? "excluded" : row.mappings.length > 0 ? "mapped" : "free"}
              onFocus={() => setFocused(row.path)}
              onClick={() => onPick(row)}
              onKeyDown={(event) => onKeyDown(event, row, at)}
            >
              <span className="mono truncate">
                <bdi>{name}</bdi>
              </span>
              <small>{fault ? "error" : excluded ? "excluded" : (row.type ?? unknown)}</small>
            </button>
          );
        })}
      </div>
      {children}
    </div>
  );
}
