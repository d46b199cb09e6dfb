import { expect, test } from "vitest";
import { readList, writeList } from "./lists";

test("any items read back", () => {
  const list = ["order.created", "a,b", " padded ", `"quoted"`, `6" nail`, "a b"];
  expect(readList(writeList(list))).toEqual(list);
});

test("spaces and empty items are dropped", () => {
  expect(readList(" a ,, b, ")).toEqual(["a", "b"]);
});
