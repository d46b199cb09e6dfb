/** JSON text that is written as it is, such as a number whose text a JavaScript number would change. */
export class RawJson {
  constructor(readonly value: string) {}

  toString(): string {
    return this.value;
  }
}

export type JsonValue = null | boolean | number | string | RawJson | JsonValue[] | JsonObject;
export interface JsonObject {
  [key: string]: JsonValue;
}

/** The tokens of valid JSON, but for commas and colons. */
const tokens = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[\w.+-]+/g;

function scalarOf(token: string): JsonValue {
  const value = JSON.parse(token) as JsonValue;
  return typeof value === "number" && String(value) !== token ? new RawJson(token) : value;
}

/** Makes an object of keys and values in turn. A plain one would list whole-number keys first. */
function objectOf(items: JsonValue[]): JsonObject {
  const members = new Map<string, JsonValue>();
  for (let i = 0; i < items.length; i += 2) members.set(items[i] as string, items[i + 1] ?? null);
  const object = Object.fromEntries(members);
  const keys = [...members.keys()];
  return keys.some((key) => /^\d/.test(key)) ? new Proxy(object, { ownKeys: () => keys }) : object;
}

/** Reads JSON of any depth, keeping every digit, the order of keys, and a key named __proto__. */
export function parseJson(text: string): JsonValue {
  JSON.parse(text); // It finds the faults, and words them.
  const outer: JsonValue[][] = [];
  let items: JsonValue[] = [];
  for (const token of text.match(tokens) ?? []) {
    if (token === "[" || token === "{") {
      outer.push(items);
      items = [];
    } else if (token === "]" || token === "}") {
      const value = token === "]" ? items : objectOf(items);
      items = outer.pop() ?? [];
      items.push(value);
    } else items.push(scalarOf(token));
  }
  return items[0] ?? null;
}

/** Checks what a user has typed, so that it can be sent as it is. */
export function checkJson(text: string): RawJson {
  JSON.parse(text);
  return new RawJson(text);
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof RawJson);
}

/** Deeper levels are not indented, since the margins would grow with the square of the depth. */
const mostIndented = 64;

/** An array or an object that is being written. */
interface Level {
  keys?: string[];
  values: unknown[];
  written: number;
}

function levelOf(object: Record<string, unknown>): Level {
  const keys = Object.keys(object).filter((key) => object[key] !== undefined);
  return { keys, values: keys.map((key) => object[key]), written: 0 };
}

/** Writes JSON of any depth, keeping every digit. It stops once it has the most characters. */
export function stringifyJson(value: unknown, indent = 0, most = Infinity): string {
  const open: Level[] = [];
  const margin = (depth: number) => (indent && open.length <= mostIndented ? "\n" + " ".repeat(indent * depth) : "");
  function begin(item: unknown): string {
    if (item instanceof RawJson) return item.value;
    if (!Array.isArray(item) && !isObject(item)) return JSON.stringify(item ?? null);
    open.push(isObject(item) ? levelOf(item) : { values: item, written: 0 });
    return isObject(item) ? "{" : "[";
  }
  let text = begin(value);
  for (let level = open.at(-1); level && text.length < most; level = open.at(-1)) {
    const i = level.written++;
    if (i === level.values.length) {
      text += (i ? margin(open.length - 1) : "") + (level.keys ? "}" : "]");
      open.pop();
    } else {
      text += (i ? "," : "") + margin(open.length);
      if (level.keys) text += JSON.stringify(level.keys[i]) + (indent ? ": " : ":");
      text += begin(level.values[i]);
    }
  }
  return text.slice(0, most);
}
