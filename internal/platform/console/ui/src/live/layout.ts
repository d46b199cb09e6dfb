import { sum } from "./figures";
import type { Channel } from "./snapshot";

export const box = { width: 216, height: 112 };
const gap = { x: 104, y: 28 };

export interface Point {
  x: number;
  y: number;
}

/** A place in a column: a stage, or the lane of a channel that passes by. */
interface Slot {
  column: number;
  row: number;
  /** The slots that lead here, and how many rows below each this one would like to be. */
  after: { slot: Slot; drop: number }[];
}

export interface Layout {
  width: number;
  height: number;
  /** The top left corner of each stage. */
  places: Map<string, Point>;
  /** For each channel, where it leaves its producer, the two ends of each lane, and where it arrives. */
  routes: { channel: Channel; points: Point[] }[];
}

const corner = (slot: Slot): Point => ({ x: slot.column * (box.width + gap.x), y: slot.row * (box.height + gap.y) });
const left = (slot: Slot): Point => ({ x: corner(slot).x, y: corner(slot).y + box.height / 2 });
const right = (slot: Slot): Point => ({ x: corner(slot).x + box.width, y: left(slot).y });
const wishedRow = ({ after }: Slot) => Math.floor(sum(after.map(({ slot, drop }) => slot.row + drop)) / (after.length || 1));

/**
 * Lays stages out in columns, from left to right, with dead letters below the main flow. A channel that skips
 * a column has a lane in it, so it never passes behind a stage. Producers come before their consumers in names.
 */
export function layOut(names: string[], channels: Channel[]): Layout {
  const stages = new Map<string, Slot>();
  const slots: Slot[] = [];
  const paths: { channel: Channel; from: Slot; lanes: Slot[]; to: Slot }[] = [];
  for (const name of names) {
    const inputs = channels.flatMap((channel) => {
      const from = channel.to === name && stages.get(channel.from);
      return from ? { channel, from } : [];
    });
    const to: Slot = { column: Math.max(0, ...inputs.map(({ from }) => from.column + 1)), row: 0, after: [] };
    for (const { channel, from } of inputs) {
      const lanes: Slot[] = [];
      let last = { slot: from, drop: channel.deadLetters ? 1 : 0 };
      for (let column = from.column + 1; column < to.column; column++) {
        last = { slot: { column, row: 0, after: [last] }, drop: 0 };
        lanes.push(last.slot);
      }
      to.after.push(last);
      slots.push(...lanes);
      paths.push({ channel, from, lanes, to });
    }
    stages.set(name, to);
    slots.push(to);
  }
  for (let column = 0; slots.some((slot) => slot.column === column); column++) {
    let free = 0;
    for (const slot of slots.filter((s) => s.column === column).sort((a, b) => wishedRow(a) - wishedRow(b))) {
      slot.row = Math.max(free, wishedRow(slot));
      free = slot.row + 1;
    }
  }
  return {
    width: Math.max(0, ...slots.map((slot) => right(slot).x)),
    height: Math.max(0, ...slots.map((slot) => corner(slot).y + box.height)),
    places: new Map([...stages].map(([name, slot]) => [name, corner(slot)])),
    routes: paths.map(({ channel, from, lanes, to }) => ({
      channel,
      points: [right(from), ...lanes.flatMap((lane) => [left(lane), right(lane)]), left(to)],
    })),
  };
}

/** An SVG path through the points, level at each. */
export function curve(points: Point[]): string {
  return points
    .map(({ x, y }, i) => {
      const from = points[i - 1];
      return from ? `C${(from.x + x) / 2},${from.y} ${(from.x + x) / 2},${y} ${x},${y}` : `M${x},${y}`;
    })
    .join(" ");
}
