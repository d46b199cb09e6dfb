import { expect, test } from "vitest";
import { change, connect, move, readDefault, writeDefault } from "./edits";
import { rowsOf } from "./fields";
import { samplesOf } from "./samples";

const a = { sourceField: "a", destinationField: "x", conversion: "MASK" };
const b = { sourceField: "b", destinationField: "y.z" };
const schema = (...paths: string[]) => paths.map((path) => ({ path, type: "string", occurrences: 1 }));

test("connecting to a destination that is taken keeps its options", () => {
  expect(connect([a, b], "c", "x")).toEqual({ mappings: [{ ...a, sourceField: "c" }, b], index: 0 });
});

test("connecting never replaces an exclusion", () => {
  expect(connect([{ ...a, excluded: true }], "c", "x").mappings).toHaveLength(2);
});

test("a format goes with its conversion", () => {
  const timed = { ...a, conversion: "TO_TIMESTAMP", format: "epoch_millis" };
  expect(change([timed], 0, { conversion: "MASK" }).mappings).toEqual([a]);
});

test("a move stops at the ends", () => {
  expect(move([a, b], 0, 1)).toEqual({ mappings: [b, a], index: 1 });
  expect(move([a, b], 0, -1)).toEqual({ mappings: [a, b], index: 0 });
});

test.each(["", "web", "${now}", `""`, `"12"`, `"null"`, "1.10", "007", "false", `{"a":[1]}`])(
  "the default %j reads back",
  (text) => {
    expect(writeDefault(readDefault(text))).toBe(text);
  },
);

test("sources are sorted, with those that only a mapping names", () => {
  const rows = rowsOf("sourceField", schema("f10", "f2"), [a, { destinationField: "c", defaultValue: 1 }]);
  expect(rows.map((row) => row.path)).toEqual(["a", "f2", "f10"]);
});

test("destinations follow the mappings, without those that would collide", () => {
  const rows = rowsOf("destinationField", schema("x", "x[*]", "xx", "y", "y.w"), [b, a], ["new"]);
  expect(rows.map((row) => row.path)).toEqual(["y.z", "x", "new", "xx", "y.w"]);
});

test("samples are the payloads of the chosen types, newest first", () => {
  const event = (type: string, payload: number) => ({ id: "e", type, payload });
  const records = [event("a", 1), event("b", 2), 7, event("a", 3)];
  expect(samplesOf(records, { envelope: true, eventTypes: ["a"] })).toEqual({ payloads: [3, 1], bare: 1 });
  expect(samplesOf(records, { envelope: false }).payloads).toEqual(records.toReversed());
});
