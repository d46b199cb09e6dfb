import { expect, test } from "vitest";
import { parseJson, stringifyJson } from "./json";

test.each([
  `{"id":12345678901234567890,"price":1.10,"tiny":1E-400,"zero":-0}`,
  `{"__proto__":1.0,"a":{"__proto__":{"b":"c"}},"constructor":null,"toJSON":true}`,
  String.raw`["n1","s","","a\"1\":","\\",{"1.0":"2.0"},[],{}]`,
  `9007199254740993`,
  `{"b":1,"7":{"2":true,"1":false},"a":2}`,
])("%s is read and written unchanged", (text) => {
  expect(stringifyJson(parseJson(text))).toBe(text);
});

test("ordinary values are read as JSON.parse reads them, and indented as JSON.stringify does", () => {
  const text = `{"a" : [1, -2.5, {"b": "c"}, []], "d": 1, "d": null}`;
  expect(stringifyJson(parseJson(text), 2)).toBe(JSON.stringify(JSON.parse(text), null, 2));
});

test("depth is no limit", () => {
  const text = "[".repeat(20_000) + "]".repeat(20_000);
  expect(stringifyJson(parseJson(text))).toBe(text);
  expect(stringifyJson(parseJson(text), 2).length).toBeLessThan(2 * text.length);
});

test("writing stops at the most characters", () => {
  const unreached = {
    get key() {
      throw new Error("it was read");
    },
  };
  expect(stringifyJson(["abcdef", unreached], 0, 4)).toBe(`["ab`);
});

test.each(["{1:2}", "007", "1e", "{", ""])("%j is refused", (text) => {
  expect(() => parseJson(text)).toThrow();
});
