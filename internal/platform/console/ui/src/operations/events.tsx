import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { api } from "../api/client";
import type { JsonValue } from "../api/json";
import { Badge } from "../components/Badge";
import { refreshMs } from "./PagedTable";

export const statuses = {
  RECEIVED: { label: "Received", tone: "neutral" },
  PROCESSED: { label: "Processed", tone: "good" },
  FAILED: { label: "Failed", tone: "bad" },
} as const;

interface Result {
  status: keyof typeof statuses;
  errorMessage?: string;
}

export interface Outcome extends Result {
  pipeline: string;
  version: number;
  processedAt: string;
}

export interface StoredEvent extends Result {
  id: string;
  type: string;
  source: string;
  timestamp: string;
  payload: JsonValue;
  payloadBase64?: string;
  metadata?: JsonValue;
  outcomes: Outcome[];
}

/** The types or the sources that the archive has seen. */
export function useEventNames(kind: "types" | "sources"): string[] {
  const queryFn = () => api.get<string[]>(`/events/${kind}`);
  return useQuery({ queryKey: ["events", kind], queryFn, refetchInterval: refreshMs }).data ?? [];
}

export function StatusBadge({ status }: Result) {
  return <Badge tone={statuses[status].tone}>{statuses[status].label}</Badge>;
}

export function EventLink({ id }: { id: string }) {
  return (
    <Link className="mono" to={`/events?open=${encodeURIComponent(id)}`}>
      {id}
    </Link>
  );
}
