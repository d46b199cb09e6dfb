import { getBezierPath, Position } from "@xyflow/react";
import { endsOf, type Mapping } from "../pipelines/definition";
import { rowHeight } from "./FieldList";
import type { Row } from "./fields";
import { focusIn } from "./focus";
import type { Point } from "./useDrag";
import type { Editor } from "./useEditor";
import { useSize } from "./useSize";
import type { Faults } from "./useTrial";

function curve(from: Point, to: Point) {
  return getBezierPath({
    sourceX: from.x,
    sourceY: from.y,
    sourcePosition: Position.Right,
    targetX: to.x,
    targetY: to.y,
    targetPosition: Position.Left,
  });
}

/** The line that follows the pointer. */
export function DragLine({ from, to }: { from: Point; to: Point }) {
  return (
    <svg className="drag-line" aria-hidden>
      <path d={curve(from, to)[0]} />
    </svg>
  );
}

interface List {
  rows: Row[];
  scroll: number;
}

/** How far down each mapping ends, by its index. */
function heightsOf({ rows, scroll }: List): Map<number, number> {
  return new Map(rows.flatMap((row, i) => row.mappings.map((index) => [index, (i + 0.5) * rowHeight - scroll] as const)));
}

function labelOf(m: Mapping): string {
  if (m.excluded) return "excluded";
  if (!m.sourceField) return "constant";
  return m.conversion === "NONE" ? "" : (m.conversion ?? "").replace("TO_", "").toLowerCase();
}

/** The lines between two lists. One whose end is out of sight is faint, and one with neither in sight is left out. */
export function Lines({ left, right, editor, faults }: { left: List; right: List; editor: Editor; faults: Faults }) {
  const [ref, { width, height }] = useSize();
  const starts = heightsOf(left);
  const ends = heightsOf(right);
  const inSight = (y: number) => y >= 0 && y <= height;
  const near = (y: number) => Math.max(-rowHeight, Math.min(height + rowHeight, y));
  const lines = editor.mappings.map((m, index) => {
    const end = ends.get(index);
    const start = m.sourceField ? starts.get(index) : end;
    if (start === undefined || end === undefined || !(inSight(start) || inSight(end))) return null;
    const from = { x: m.sourceField ? 0 : width - 44, y: near(start) };
    const [d] = curve(from, { x: width, y: near(end) });
    const label = inSight(end) && labelOf(m);
    const looks = {
      line: true,
      selected: index === editor.selected,
      faulty: faults.has(index),
      excluded: m.excluded,
      faint: !inSight(start) || !inSight(end),
    };
    const select = () => {
      editor.select(index);
      focusIn("panel");
    };
    return (
      <g
        key={index}
        className={Object.entries(looks)
          .flatMap(([name, on]) => (on ? [name] : []))
          .join(" ")}
        onClick={select}
      >
        <title>{endsOf(m)}</title>
        <path className="reach" d={d} />
        <path d={d} />
        {label && (
          <text x={width - 6} y={end - 5}>
            {label}
          </text>
        )}
      </g>
    );
  });
  return (
    <div ref={ref} className="lines">
      <svg aria-hidden>{lines}</svg>
    </div>
  );
}
