import { useState } from "react";
import { same, type Definition, type Version } from "./definition";
import { record, redo, start, undo, type History } from "./history";
import { saveDraft, useChange } from "./queries";

export type Draft = ReturnType<typeof useDraft>;

/** The unsaved edits of a version. With none, it follows what the server has. */
export function useDraft(saved: Version) {
  const [history, setHistory] = useState(() => start<Definition>(saved));
  const [base, setBase] = useState<Definition>(saved);
  // What this page has sent, until the server is seen to have it.
  const [sent, setSent] = useState<Definition>();
  const definition = history.present;
  const save = useChange((sending: Definition) => {
    setHistory((h) => ({ ...h, subject: undefined }));
    setSent(sending);
    return saveDraft(sending, saved);
  });
  const change = (step: (h: History<Definition>) => History<Definition>) => {
    if (save.isError) save.reset();
    setHistory(step);
  };

  const moved = !same(base, saved);
  if (moved && (same(saved, definition) || (sent && same(saved, sent)))) {
    setBase(saved);
    setSent(undefined);
  } else if (moved && same(base, definition)) {
    setBase(saved);
    setHistory(start<Definition>(saved));
  }

  const dirty = !same(definition, saved);
  return {
    definition,
    dirty,
    /** The saved version has changed under these edits. */
    overtaken: moved,
    canUndo: history.past.length > 0,
    canRedo: history.future.length > 0,
    saving: save.isPending,
    /** Why the last save has failed, until the next edit. */
    refusal: dirty ? save.error : null,
    edit: (patch: Partial<Definition>, subject?: string) => change((h) => record(h, { ...h.present, ...patch }, subject)),
    undo: () => change(undo),
    redo: () => change(redo),
    discard: () => change((h) => record(h, saved)),
    save: () => save.mutate(definition),
    saveAndWait: () => save.mutateAsync(definition),
  };
}
