import { expect, test } from "vitest";
import { same, type Definition, type Mapping } from "../pipelines/definition";
import { diff } from "./diff";

const of = (...fieldMappings: Mapping[]): Definition => ({
  name: "p",
  sourceTopic: "in",
  destinationTopic: "out",
  enabled: true,
  envelope: true,
  fieldMappings,
  errorHandling: { retries: 3, backoffMs: 1000, deadLetterTopic: "failed" },
});
const a = { sourceField: "a", destinationField: "x" };
const b = { sourceField: "b", destinationField: "y" };

test("settings and mappings are changed, added and removed", () => {
  expect(diff(of(a, b), { ...of({ ...a, defaultValue: false }, { sourceField: "c", excluded: true }), envelope: false })).toEqual(
    [
      { subject: "Envelope", before: "yes", after: "no" },
      { subject: "x", before: "a → x", after: "a → x · default false" },
      { subject: "c (source)", after: "c · excluded" },
      { subject: "y", before: "b → y" },
    ],
  );
});

test("a new order is a change", () => {
  expect(diff(of(a, b), of(b, a))).toEqual([{ subject: "Order of fields", before: "x, y", after: "y, x" }]);
});

test("a default that is spelled out is no change, but an empty default value is", () => {
  const spelled = of({ ...a, conversion: "NONE", format: "", excluded: false, defaultValue: null });
  expect(diff(of(a), spelled)).toEqual([]);
  expect(same(of(a), spelled)).toBe(true);
  expect(same(of(a), of({ ...a, defaultValue: "" }))).toBe(false);
});
