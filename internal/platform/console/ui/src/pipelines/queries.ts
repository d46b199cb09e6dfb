import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { api, ApiError, path, polling } from "../api/client";
import { tidy, type Definition, type Pipeline, type Version } from "./definition";

export type Versions = [Version, ...Version[]];

export function usePipelines() {
  return useQuery({ queryKey: ["pipelines"], queryFn: polling<Pipeline[]>("/pipelines"), refetchInterval: 5000 });
}

export function useVersions(name: string) {
  return useQuery({
    queryKey: ["pipelines", name, "versions"],
    queryFn: polling<Versions>(path`/pipelines/${name}/versions`),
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

/** Puts a failed precondition in the page's words. */
const ifOvertaken = (message: string) => (error: unknown) => {
  throw error instanceof ApiError && error.status === 412 ? new Error(message) : error;
};

/** Saves a definition, unless the server has one that the user has not seen. */
export function saveDraft(d: Definition, seen: Version): Promise<Version> {
  return api
    .put<Version>(path`/pipelines/${d.name}`, { body: tidy(d), ifMatch: seen.etag })
    .catch(ifOvertaken("Nothing was saved, since this pipeline has just been changed elsewhere."));
}

/** Deploys a version, unless it has changed since it was seen. The server answers 200 also for one that did not start. */
export async function deploy({ name, version, etag }: Version): Promise<void> {
  const result = await api
    .post<Version>(path`/pipelines/${name}/versions/${version}/deploy`, { ifMatch: etag })
    .catch(
      ifOvertaken(`Nothing was deployed, since version ${version} has just been changed elsewhere. Check the difference again.`),
    );
  if (result.state === "ARCHIVED")
    throw new Error(`Version ${version} did not start: ${result.error ?? "another has replaced it"}`);
}
