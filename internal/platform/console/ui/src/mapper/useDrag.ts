import { useRef, useState, type MouseEvent, type PointerEvent } from "react";

export interface Point {
  x: number;
  y: number;
}

interface Drag {
  source: string;
  from: Point;
  to: Point;
  /** The destination under the pointer. */
  over?: string;
}

/** How far the pointer moves before a press is a drag, and how near a list's edge it scrolls the list. */
const threshold = 4;
const edge = 16;

/** The destination under a point: a field's own, or on the rest of that side, one named as the source. */
function destinationAt({ x, y }: Point, source: string): string | undefined {
  const element = document.elementFromPoint(x, y);
  if (!element?.closest("#destinationField")) return undefined;
  return element.closest<HTMLElement>("[data-path]")?.dataset.path ?? source;
}

function scrollAtEdge({ x, y }: Point) {
  const list = document.elementFromPoint(x, y)?.closest("#destinationField .field-list");
  if (!list) return;
  const { top, bottom } = list.getBoundingClientRect();
  if (y < top + edge) list.scrollBy(0, -edge);
  if (y > bottom - edge) list.scrollBy(0, edge);
}

/** Dragging from a source field to a destination. The handlers go on the list of sources. */
export function useDrag(onDrop: (source: string, destination: string) => void) {
  const [drag, setDrag] = useState<Drag>();
  const press = useRef<{ source: string; from: Point; at: Point; dragged: boolean }>(undefined);
  const pointOf = (event: PointerEvent) => ({ x: event.clientX, y: event.clientY });
  const handlers = {
    onPointerDown: (event: PointerEvent) => {
      press.current = undefined;
      const row = event.target instanceof Element ? event.target.closest<HTMLElement>("[data-path]") : null;
      if (row?.dataset.path === undefined || event.button !== 0) return;
      const box = row.getBoundingClientRect();
      row.setPointerCapture(event.pointerId);
      press.current = {
        source: row.dataset.path,
        from: { x: box.right, y: box.top + box.height / 2 },
        at: pointOf(event),
        dragged: false,
      };
    },
    onPointerMove: (event: PointerEvent) => {
      if (!press.current || event.buttons === 0) return;
      const { source, from, at, dragged } = press.current;
      const to = pointOf(event);
      if (!dragged && Math.hypot(to.x - at.x, to.y - at.y) < threshold) return;
      press.current.dragged = true;
      scrollAtEdge(to);
      setDrag({ source, from, to, over: destinationAt(to, source) });
    },
    onPointerUp: (event: PointerEvent) => {
      if (!press.current?.dragged) return;
      const destination = destinationAt(pointOf(event), press.current.source);
      if (destination !== undefined) onDrop(press.current.source, destination);
    },
    onLostPointerCapture: () => setDrag(undefined),
    onClickCapture: (event: MouseEvent) => {
      if (press.current?.dragged && event.detail > 0) event.stopPropagation();
      press.current = undefined;
    },
  };
  return { drag, handlers };
}
