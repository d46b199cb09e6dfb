import { useState } from "react";
import type { Mapping } from "../pipelines/definition";
import type { Draft } from "../pipelines/useDraft";
import * as edits from "./edits";

export type Editor = ReturnType<typeof useEditor>;

/** What can be done to a draft's mappings, and which of them is selected. */
export function useEditor(draft: Draft) {
  const mappings = draft.definition.fieldMappings;
  const [chosen, select] = useState<number>();
  const [added, setAdded] = useState<string[]>([]);
  const apply = (edited: edits.Edited, subject?: string) => {
    draft.edit({ fieldMappings: edited.mappings }, subject);
    select(edited.index);
  };
  const addField = (path: string) => setAdded([...added, path]);
  return {
    mappings,
    selected: chosen !== undefined && chosen < mappings.length ? chosen : undefined,
    select,
    /** Destination fields to show though nothing is mapped to them. */
    added,
    addField,
    connect: (source: string, destination: string) => apply(edits.connect(mappings, source, destination)),
    exclude: (source: string) => apply(edits.exclude(mappings, source)),
    addConstant: () => apply(edits.addConstant(mappings)),
    set: (index: number, patch: Mapping) => apply(edits.change(mappings, index, patch)),
    /** As set, but keystrokes in a row are undone together. */
    type: (index: number, patch: Mapping) => apply(edits.change(mappings, index, patch), `${index} ${Object.keys(patch).join()}`),
    move: (index: number, by: number) => apply(edits.move(mappings, index, by)),
    remove: (index: number) => {
      const destination = mappings[index]?.destinationField;
      if (destination) addField(destination);
      draft.edit({ fieldMappings: mappings.toSpliced(index, 1) });
      select(undefined);
    },
  };
}
