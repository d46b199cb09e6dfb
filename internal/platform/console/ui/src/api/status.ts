import { useQuery } from "@tanstack/react-query";
import { api } from "./client";

export interface Status {
  status: "UP" | "DEGRADED" | "DOWN";
  version: string;
  problems: Record<string, string>;
  lag: Record<string, number>;
}

export function useStatus() {
  return useQuery({ queryKey: ["status"], queryFn: () => api.get<Status>("/status"), refetchInterval: 5000 });
}
