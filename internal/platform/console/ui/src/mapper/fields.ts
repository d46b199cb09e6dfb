import type { Mapping } from "../pipelines/definition";

export interface FieldSchema {
  path: string;
  type: string;
  occurrences: number;
}

export type Side = "sourceField" | "destinationField";

/** A field on one side of the board. */
export interface Row {
  path: string;
  /** Unknown for a field that discovery has not seen. */
  type?: string;
  /** The indexes of the mappings that end here. */
  mappings: number[];
}

/** Where a mapping ends on a side. A constant has no source, and an exclusion needs no destination. */
export function endOf(m: Mapping, side: Side): string | undefined {
  return m[side] || (side === "destinationField" && !m.excluded && m.conversion === "FLATTEN" ? "" : undefined);
}

const byPath = new Intl.Collator("en", { numeric: true }).compare;

/** The paths of the objects and arrays that hold a field. */
const holdersOf = (path: string) => [...path.matchAll(/(?!^)[.[]/g)].map(({ index }) => path.slice(0, index));

/**
 * Sources are in the order of their paths. Destinations are in that of the output, and then come
 * those with no mapping, but for any where a mapping would collide with another.
 */
export function rowsOf(side: Side, schema: FieldSchema[], mappings: Mapping[], added: string[] = []): Row[] {
  const types = new Map(schema.map((field) => [field.path, field.type]));
  const rows = new Map<string, Row>();
  const rowAt = (path: string) => {
    const row = rows.get(path) ?? { path, type: types.get(path), mappings: [] };
    rows.set(path, row);
    return row;
  };
  mappings.forEach((m, index) => {
    const path = endOf(m, side);
    if (path !== undefined) rowAt(path).mappings.push(index);
  });
  const written = side === "destinationField" ? mappings.filter((m) => !m.excluded && m.conversion !== "FLATTEN") : [];
  const taken = new Set(written.map((m) => m.destinationField ?? ""));
  const holders = new Set([...taken].flatMap(holdersOf));
  const free = [...types.keys()].filter((path) => !holders.has(path) && !holdersOf(path).some((outer) => taken.has(outer)));
  [...added, ...free.sort(byPath)].forEach(rowAt);
  const list = [...rows.values()];
  return side === "sourceField" ? list.sort((a, b) => byPath(a.path, b.path)) : list;
}

export function matching(rows: Row[], filter: string): Row[] {
  const words = filter.toLowerCase().split(/\s+/);
  return rows.filter((row) => words.every((word) => row.path.toLowerCase().includes(word)));
}
