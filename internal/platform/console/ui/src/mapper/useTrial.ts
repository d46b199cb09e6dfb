import { useMemo, useState } from "react";
import { checkJson, RawJson, stringifyJson, type JsonValue } from "../api/json";
import type { Definition } from "../pipelines/definition";
import { usePreview, useSamples, type Fault } from "./queries";

export type Trial = ReturnType<typeof useTrial>;

/** The first fault of each mapping that has one, by its index. */
export type Faults = ReadonlyMap<number, Fault>;

function readPasted(text: string): { payloads: JsonValue[]; error?: string } {
  try {
    return { payloads: text.trim() ? [checkJson(text)] : [] };
  } catch (error) {
    return { payloads: [], error: `This is not JSON: ${error instanceof Error ? error.message : "it cannot be read"}` };
  }
}

export type Pasted = ReturnType<typeof usePasted>;

/** A payload of the user's own, and whether it takes the place of the samples. */
export function usePasted() {
  const [testing, setTesting] = useState(false);
  const [text, setText] = useState("");
  return { testing, setTesting, text, setText };
}

/** Runs the unsaved mappings on the topic's samples, or on a pasted payload. */
export function useTrial(definition: Definition, pasted: Pasted) {
  const samples = useSamples(definition);
  const [wanted, show] = useState(0);
  const { testing, text } = pasted;
  const { payloads, error } = useMemo(
    () => (testing ? readPasted(text) : { payloads: samples.data?.payloads ?? [] }),
    [testing, text, samples.data],
  );
  const written = useMemo(() => new RawJson(stringifyJson(payloads)), [payloads]);
  const preview = usePreview(definition.fieldMappings, written);
  const index = Math.max(0, Math.min(wanted, payloads.length - 1));
  const { definitionErrors = [], results = [] } = preview.data ?? {};
  const all = [...definitionErrors, ...(results[index]?.errors ?? []), ...results.flatMap((result) => result.errors)];
  const faults: Faults = new Map(all.toReversed().map((fault) => [fault.mapping, fault]));
  const failing = results.flatMap((result, i) => (result.errors.length > 0 ? [i] : []));
  return {
    samples,
    ...pasted,
    textError: error,
    payloads,
    preview,
    index,
    show,
    faults,
    failing,
  };
}
