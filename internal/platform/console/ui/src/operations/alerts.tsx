import { useMutation, useQueryClient } from "@tanstack/react-query";
import { api, path } from "../api/client";
import type { JsonObject } from "../api/json";
import { Badge } from "../components/Badge";

export const detectors = {
  VOLUME: { label: "Volume" },
  SCHEMA_DRIFT: { label: "Schema drift" },
  CONTENT: { label: "Content" },
  EMBEDDING: { label: "Embedding" },
};

export const severities = {
  HIGH: { label: "High", tone: "bad" },
  MEDIUM: { label: "Medium", tone: "warn" },
  LOW: { label: "Low", tone: "neutral" },
} as const;

export interface Alert {
  id: number;
  detectorType: keyof typeof detectors;
  severity: keyof typeof severities;
  eventType: string;
  source?: string;
  field?: string;
  title: string;
  description: string;
  explanation?: string;
  details?: JsonObject;
  eventId?: string;
  occurrences: number;
  detectedAt: string;
  lastSeenAt: string;
  resolved: boolean;
  resolvedAt?: string;
}

export function SeverityBadge({ severity }: Pick<Alert, "severity">) {
  return <Badge tone={severities[severity].tone}>{severities[severity].label}</Badge>;
}

export function useResolve() {
  const queries = useQueryClient();
  return useMutation({
    mutationFn: (id: number) => api.post(path`/alerts/${id}/resolve`),
    onSuccess: () => queries.invalidateQueries({ queryKey: ["alerts"] }),
  });
}
