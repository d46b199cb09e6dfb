import { useEffect, useRef, useState, type ComponentProps, type KeyboardEvent, type ReactNode } from "react";
import type { Row } from "./fields";
import { walk } from "./focus";
import type { Editor } from "./useEditor";
import type { Faults } from "./useTrial";

/** All rows are of one height, so that lines are placed without measuring them. */
export const rowHeight = 28;

interface Props extends Omit<ComponentProps<"div">, "onScroll"> {
  rows: Row[];
  editor: Editor;
  faults: Faults;
  /** The field that is being connected. */
  active?: string;
  /** What stands in place of an unknown type. */
  unknown?: string;
  onPick: (row: Row) => void;
  onScroll: (top: number) => void;
  /** What follows the rows. */
  children: ReactNode;
}

/** The fields of one side. They are one tab stop, and the arrow keys move among them. */
export function FieldList({ rows, editor, faults, active, unknown, onPick, onScroll, children, ...rest }: Props) {
  const ref = useRef<HTMLDivElement>(null);
  const [focused, setFocused] = useState<string>();
  const stop = rows.find((row) => row.path === focused) ?? rows[0];
  const selected = rows.find((row) => editor.selected !== undefined && row.mappings.includes(editor.selected));
  const selectedAt = selected && rows.indexOf(selected);
  useEffect(() => {
    if (selectedAt !== undefined) ref.current?.children[selectedAt]?.scrollIntoView({ block: "nearest" });
  }, [selectedAt]);

  const removeOnDelete = (event: KeyboardEvent, { mappings: [index] }: Row) => {
    if ((event.key === "Delete" || event.key === "Backspace") && index !== undefined) editor.remove(index);
  };
  return (
    <div
      ref={ref}
      className="field-list"
      role="group"
      onKeyDown={walk}
      onScroll={(event) => onScroll(event.currentTarget.scrollTop)}
      {...rest}
    >
      {rows.map((row) => {
        const fault = row.mappings.map((index) => faults.get(index)).find(Boolean);
        const excluded = row.mappings.length > 0 && row.mappings.every((index) => editor.mappings[index]?.excluded);
        const name = row.path || "(root)";
        return (
          <button
            key={row.path}
            type="button"
            className="field-row"
            style={{ height: rowHeight }}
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
            onKeyDown={(event) => removeOnDelete(event, row)}
          >
            <span className="mono truncate">
              <bdi>{name}</bdi>
            </span>
            <small>{fault ? "error" : excluded ? "excluded" : (row.type ?? unknown)}</small>
          </button>
        );
      })}
      {children}
    </div>
  );
}
