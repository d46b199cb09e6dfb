import { isObject, stringifyJson, type JsonValue } from "../api/json";
import type { Definition } from "../pipelines/definition";

export interface Samples {
  /** Newest first. */
  payloads: JsonValue[];
  /** How many records lack the envelope that the pipeline expects. */
  bare: number;
}

const mostSamples = 20;
/** Every edit sends the samples, and the server takes 8 MiB. */
const mostCharacters = 2_000_000;

/** The first payloads that fit in a preview, and at least one. */
function fitting(payloads: JsonValue[]): JsonValue[] {
  let size = 0;
  const over = payloads.findIndex((payload) => (size += stringifyJson(payload).length) > mostCharacters);
  return over < 0 ? payloads : payloads.slice(0, Math.max(1, over));
}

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
  return { ...samples, payloads: fitting(samples.payloads.slice(0, mostSamples)) };
}
