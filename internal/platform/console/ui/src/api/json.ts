/** A number whose text a JavaScript number would change. */
export class ExactNumber {
  constructor(readonly value: string) {}

  toString(): string {
    return this.value;
  }
}

export type JsonValue = null | boolean | number | string | ExactNumber | JsonValue[] | JsonObject;
export interface JsonObject {
  [key: string]: JsonValue;
}

/** A string, with its colon if it is a key, or a number. */
const scalars = /"[^"\\]*(?:\\.[^"\\]*)*"(\s*:)?|-?\d[\d.eE+-]*/g;

function tag(token: string, colon?: string): string {
  if (colon) return token;
  return token.startsWith('"') ? `"s${token.slice(1)}` : `"n${token}"`;
}

function untag(_key: string, value: unknown): unknown {
  if (typeof value !== "string") return value;
  const text = value.slice(1);
  if (value.startsWith("s")) return text;
  return String(Number(text)) === text ? Number(text) : new ExactNumber(text);
}

/**
 * Reads JSON, keeping every digit: numbers pass through JSON.parse as tagged strings.
 * Unlike lossless-json, that also keeps a key named __proto__, which any payload may have.
 */
export function parseJson(text: string): JsonValue {
  JSON.parse(text); // Tagging would hide some faults, and move the rest.
  return JSON.parse(text.replace(scalars, tag), untag) as JsonValue;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

/** Writes JSON, keeping every digit. */
export function stringifyJson(value: unknown, indent = 0, margin = "\n"): string {
  if (value instanceof ExactNumber) return value.value;
  const inner = margin + " ".repeat(indent);
  const write = (item: unknown) => stringifyJson(item, indent, inner);
  const list = (items: string[]) => (indent && items.length ? inner + items.join("," + inner) + margin : items.join());
  if (Array.isArray(value)) return `[${list(value.map(write))}]`;
  if (!isObject(value)) return JSON.stringify(value ?? null);
  const members = Object.entries<unknown>(value).filter(([, item]) => item !== undefined);
  return `{${list(members.map(([key, item]) => JSON.stringify(key) + (indent ? ": " : ":") + write(item)))}}`;
}
