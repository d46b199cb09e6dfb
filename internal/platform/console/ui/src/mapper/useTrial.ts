import { useState } from "react";
import { parseJson, type JsonValue } from "../api/json";
import type { Definition } from "../pipelines/definition";
import { usePreview, useSamples, type Fault } from "./queries";

export type Trial = ReturnType<typeof useTrial>;

/** The first fault of each mapping that has one, by its index. */
export type Faults = ReadonlyMap<number, Fault>;

function readPasted(text: string): { payloads: JsonValue[]; error?: string } {
  try {
    return { payloads: text.trim() ? [parseJson(text)] : [] };
  } catch (error) {
    return { payloads: [], error: `This is not JSON: ${error instanceof Error ? error.message : "it cannot be read"}` };
  }
}

/** Runs the unsaved mappings on the topic's samples, or on a pasted payload. */
export function useTrial(definition: Definition) {
  const samples = useSamples(definition);
  const [testing, setTesting] = useState(false);
  const [text, setText] = useState("");
  const [wanted, show] = useState(0);
  const pasted = readPasted(text);
  const payloads = testing ? pasted.payloads : (samples.data?.payloads ?? []);
  const preview = usePreview(definition.fieldMappings, payloads);
  const index = Math.max(0, Math.min(wanted, payloads.length - 1));
  const { definitionErrors = [], results = [] } = preview.data ?? {};
  const all = [...definitionErrors, ...(results[index]?.errors ?? []), ...results.flatMap((result) => result.errors)];
  const faults: Faults = new Map(all.toReversed().map((fault) => [fault.mapping, fault]));
  const failing = results.flatMap((result, i) => (result.errors.length > 0 ? [i] : []));
  return {
    samples,
    testing,
    setTesting,
    text,
    setText,
    textError: pasted.error,
    payloads,
    preview,
    index,
    show,
    faults,
    failing,
  };
}
