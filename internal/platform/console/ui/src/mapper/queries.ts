import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { api, ApiError, path } from "../api/client";
import { stringifyJson, type JsonValue, type RawJson } from "../api/json";
import type { Definition, Mapping } from "../pipelines/definition";
import type { FieldSchema } from "./fields";
import { samplesOf } from "./samples";

export interface Fault {
  field: string;
  /** The index of the mapping, or -1. */
  mapping: number;
  reason: string;
}

export interface Preview {
  definitionErrors: Fault[];
  results: { output?: JsonValue; errors: Fault[] }[];
}

/** A topic that does not exist yet is an empty one. */
const orEmpty = (error: unknown) => {
  if (error instanceof ApiError && error.status === 404) return [];
  throw error;
};

/** An empty topic is watched for its first records. Otherwise the page holds still until it is refreshed. */
const untilFilled = (count?: number) => (count ? false : 2000);

export function useSchema(topic: string, envelope: boolean, type?: string[]) {
  return useQuery({
    queryKey: ["topics", topic, "schema", envelope, type],
    queryFn: () =>
      api
        .get<Record<string, FieldSchema>>(path`/topics/${topic}/schema`, { query: { envelope, type } })
        .then((fields) => Object.values(fields), orEmpty),
    refetchInterval: ({ state }) => untilFilled(state.data?.length),
    refetchOnWindowFocus: false,
  });
}

export function useSamples({ sourceTopic, envelope, eventTypes }: Definition) {
  return useQuery({
    queryKey: ["topics", sourceTopic, "sample", envelope, eventTypes],
    queryFn: async () => {
      const records = await api.get<JsonValue[]>(path`/topics/${sourceTopic}/sample`, { query: { count: 100 } }).catch(orEmpty);
      return samplesOf(records, { envelope, eventTypes });
    },
    refetchInterval: ({ state }) => untilFilled(state.data?.payloads.length),
    refetchOnWindowFocus: false,
  });
}

export function usePreview(fieldMappings: Mapping[], payloads: RawJson) {
  const body = { fieldMappings, payloads };
  return useQuery({
    queryKey: ["preview", stringifyJson(body)],
    queryFn: ({ signal }) => api.post<Preview>("/preview", { body, signal }),
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
}
