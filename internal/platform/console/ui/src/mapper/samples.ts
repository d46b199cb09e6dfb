import { isObject, type JsonValue } from "../api/json";
import type { Definition } from "../pipelines/definition";

export interface Samples {
  /** Newest first. */
  payloads: JsonValue[];
  /** How many records lack the envelope that the pipeline expects. */
  bare: number;
}

const mostSamples = 20;

/** What a pipeline would map of a topic's records, which are oldest first. */
export function samplesOf(
  records: JsonValue[],
  { envelope, eventTypes = [] }: Pick<Definition, "envelope" | "eventTypes">,
): Samples {
  const samples: Samples = { payloads: [], bare: 0 };
  for (const record of records.toReversed()) {
    const { id, type, payload } = isObject(record) ? record : {};
    if (envelope && (!id || payload === undefined)) samples.bare++;
    else if (eventTypes.length === 0 || eventTypes.some((wanted) => wanted === type))
      samples.payloads.push(envelope ? (payload ?? null) : record);
  }
  return { ...samples, payloads: samples.payloads.slice(0, mostSamples) };
}
