import { parseJson, stringifyJson, type JsonValue } from "../api/json";
import type { Mapping } from "../pipelines/definition";

/** Mappings after an edit, and the index of the one that was edited. */
export interface Edited {
  mappings: Mapping[];
  index: number;
}

const append = (mappings: Mapping[], m: Mapping): Edited => ({ mappings: [...mappings, m], index: mappings.length });

/** A destination has one source, so connecting to one that is taken replaces its source, and keeps its options. */
export function connect(mappings: Mapping[], sourceField: string, destinationField: string): Edited {
  const index = mappings.findIndex(
    (m) =>
      (m.destinationField ?? "") === destinationField &&
      (m.sourceField === sourceField || (!m.excluded && m.conversion !== "FLATTEN")),
  );
  if (index >= 0) return change(mappings, index, { sourceField });
  return append(mappings, { sourceField, destinationField, conversion: destinationField ? undefined : "FLATTEN" });
}

export function exclude(mappings: Mapping[], sourceField: string): Edited {
  const index = mappings.findIndex((m) => m.sourceField === sourceField);
  return index >= 0 ? change(mappings, index, { excluded: true }) : append(mappings, { sourceField, excluded: true });
}

export function addConstant(mappings: Mapping[]): Edited {
  const taken = new Set(mappings.map((m) => m.destinationField));
  let destinationField = "constant";
  for (let n = 2; taken.has(destinationField); n++) destinationField = `constant${n}`;
  return append(mappings, { destinationField, defaultValue: "value" });
}

/** Only a timestamp keeps its format. */
export function change(mappings: Mapping[], index: number, patch: Mapping): Edited {
  const m = { ...mappings[index], ...patch };
  return { mappings: mappings.with(index, m.conversion === "TO_TIMESTAMP" ? m : { ...m, format: undefined }), index };
}

export function move(mappings: Mapping[], from: number, by: number): Edited {
  const index = Math.max(0, Math.min(mappings.length - 1, from + by));
  return { mappings: mappings.toSpliced(from, 1).toSpliced(index, 0, ...mappings.slice(from, from + 1)), index };
}

/** A default is JSON if it can be read so, and otherwise a string. */
export function readDefault(text: string): JsonValue | undefined {
  if (text === "") return undefined;
  try {
    return parseJson(text) ?? undefined;
  } catch {
    return text;
  }
}

export function writeDefault(value: JsonValue | undefined): string {
  if (value === undefined) return "";
  return typeof value === "string" && readDefault(value) === value ? value : stringifyJson(value);
}
