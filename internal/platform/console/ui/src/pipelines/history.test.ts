import { expect, test } from "vitest";
import { record, redo, start, undo } from "./history";

test("edits of one subject are undone together", () => {
  const typed = record(record(record(start(""), "x"), "xa", "name"), "xab", "name");
  expect(undo(typed).present).toBe("x");
  expect(redo(undo(typed)).present).toBe("xab");
  expect(undo(undo(undo(typed))).present).toBe("");
});

test("an edit after an undo is a step of its own, and ends redo", () => {
  const edited = record(undo(record(start("a"), "b", "name")), "c", "name");
  expect(redo(edited).present).toBe("c");
  expect(undo(edited).present).toBe("a");
});
