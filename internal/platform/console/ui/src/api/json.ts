import { LosslessNumber, parse } from "lossless-json";

/** A number is a LosslessNumber only where a JavaScript number would change its text. */
export type JsonValue = null | boolean | number | string | LosslessNumber | JsonValue[] | JsonObject;
export interface JsonObject {
  [key: string]: JsonValue;
}

/** Reads JSON, keeping every digit. Of two equal keys it takes the last, as the mapper does. */
export function parseJson(text: string): JsonValue {
  return parse(text, null, {
    parseNumber: (digits) => (String(Number(digits)) === digits ? Number(digits) : new LosslessNumber(digits)),
    onDuplicateKey: ({ newValue }) => newValue,
  }) as JsonValue;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof LosslessNumber);
}

/** Writes JSON, keeping every digit. The library's own writer takes any object with a key isLosslessNumber for a number. */
export function stringifyJson(value: unknown, indent = 0, margin = "\n"): string {
  if (value instanceof LosslessNumber) return value.value;
  const inner = margin + " ".repeat(indent);
  const write = (item: unknown) => stringifyJson(item, indent, inner);
  const list = (items: string[]) => (indent && items.length ? inner + items.join("," + inner) + margin : items.join());
  if (Array.isArray(value)) return `[${list(value.map(write))}]`;
  if (!isObject(value)) return JSON.stringify(value ?? null);
  const members = Object.entries<unknown>(value).filter(([, item]) => item !== undefined);
  return `{${list(members.map(([key, item]) => JSON.stringify(key) + (indent ? ": " : ":") + write(item)))}}`;
}
