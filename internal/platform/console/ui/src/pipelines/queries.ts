import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { api, path } from "../api/client";
import { tidy, type Definition, type Pipeline, type Version } from "./definition";

export type Versions = [Version, ...Version[]];

export function usePipelines() {
  return useQuery({ queryKey: ["pipelines"], queryFn: () => api.get<Pipeline[]>("/pipelines"), refetchInterval: 5000 });
}

export function useVersions(name: string) {
  return useQuery({
    queryKey: ["pipelines", name, "versions"],
    queryFn: () => api.get<Versions>(path`/pipelines/${name}/versions`),
    refetchInterval: 3000,
    gcTime: 0,
  });
}

export function useTopics(): string[] {
  const { data = [] } = useQuery({ queryKey: ["topics"], queryFn: () => api.get<string[]>("/topics") });
  return data.filter((topic) => !topic.startsWith("braid.replay."));
}

/** A change to pipelines. It ends when what is on the page shows its result. */
export function useChange<In = void, Out = unknown>(change: (input: In) => Promise<Out>) {
  const queries = useQueryClient();
  return useMutation({ mutationFn: change, onSettled: () => queries.invalidateQueries({ queryKey: ["pipelines"] }) });
}

export const saveDraft = (d: Definition) => api.put<Version>(path`/pipelines/${d.name}`, { body: tidy(d) });

/** The server answers 200 also for a version that did not start. */
export async function deploy({ name, version }: Version): Promise<void> {
  const result = await api.post<Version>(path`/pipelines/${name}/versions/${version}/deploy`);
  if (result.state === "ARCHIVED")
    throw new Error(`Version ${version} did not start: ${result.error ?? "another has replaced it"}`);
}
