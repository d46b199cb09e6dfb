import { useState } from "react";
import { same, type Definition, type Version } from "./definition";
import { record, redo, start, undo } from "./history";
import { saveDraft, useChange } from "./queries";

export type Draft = ReturnType<typeof useDraft>;

/** The unsaved edits of a version. With none, it follows what the server has. */
export function useDraft(saved: Version) {
  const [history, setHistory] = useState(() => start<Definition>(saved));
  const [base, setBase] = useState<Definition>(saved);
  const definition = history.present;
  const save = useChange(async (sent: Definition) => {
    setHistory((h) => ({ ...h, subject: undefined }));
    return saveDraft(sent);
  });

  const moved = !same(base, saved);
  if (moved && same(base, definition)) {
    setBase(saved);
    setHistory(start<Definition>(saved));
  } else if (moved && (same(saved, definition) || (save.variables && same(saved, save.variables)))) {
    setBase(saved);
  }

  return {
    definition,
    dirty: !same(definition, saved),
    /** The saved version has changed under these edits. */
    overtaken: moved,
    canUndo: history.past.length > 0,
    canRedo: history.future.length > 0,
    saving: save.isPending,
    /** Why the server refused the definition as it is now. */
    refusal: save.variables === definition ? save.error : null,
    edit: (patch: Partial<Definition>, subject?: string) => setHistory((h) => record(h, { ...h.present, ...patch }, subject)),
    undo: () => setHistory(undo),
    redo: () => setHistory(redo),
    discard: () => setHistory((h) => record(h, saved)),
    save: () => save.mutate(definition),
    saveAndWait: () => save.mutateAsync(definition),
  };
}
