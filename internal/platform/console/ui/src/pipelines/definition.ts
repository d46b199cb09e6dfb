import { stringifyJson, type JsonValue } from "../api/json";

export interface Mapping {
  sourceField?: string;
  destinationField?: string;
  conversion?: string;
  defaultValue?: JsonValue;
  format?: string;
  excluded?: boolean;
}

export interface Definition {
  name: string;
  description?: string;
  sourceTopic: string;
  destinationTopic: string;
  enabled: boolean;
  envelope: boolean;
  eventTypes?: string[];
  fieldMappings: Mapping[];
  errorHandling: { retries: number; backoffMs: number; deadLetterTopic: string };
}

export type State = "DRAFT" | "DEPLOYING" | "ACTIVE" | "PAUSED" | "ARCHIVED";

export interface Version extends Definition {
  version: number;
  etag: string;
  state: State;
  error?: string;
  updatedAt: string;
  deployedAt?: string;
}

export interface Pipeline extends Version {
  draftVersion?: number;
}

const unless = <T>(blank: T, value: T | undefined) => (value === blank ? undefined : value);

function tidyMapping(m: Mapping): Mapping {
  return {
    sourceField: unless("", m.sourceField),
    destinationField: unless("", m.destinationField),
    conversion: unless("NONE", m.conversion),
    defaultValue: m.defaultValue ?? undefined,
    format: unless("", m.format),
    excluded: unless(false, m.excluded),
  };
}

/** Only what can be edited, written in one way, so that equal definitions have equal text. */
export function tidy(d: Definition): Definition {
  const { retries, backoffMs, deadLetterTopic } = d.errorHandling;
  return {
    name: d.name,
    description: unless("", d.description),
    sourceTopic: d.sourceTopic,
    destinationTopic: d.destinationTopic,
    enabled: d.enabled,
    envelope: d.envelope,
    eventTypes: d.eventTypes?.length ? d.eventTypes : undefined,
    fieldMappings: d.fieldMappings.map(tidyMapping),
    errorHandling: { retries, backoffMs, deadLetterTopic },
  };
}

export const same = (a: Definition, b: Definition) => a === b || stringifyJson(tidy(a)) === stringifyJson(tidy(b));

/** The version that runs, or is paused. */
export const deployedOf = (versions: Version[]) => versions.find((v) => v.state === "ACTIVE" || v.state === "PAUSED");

/** Edits start from the draft, a latest version that has yet to start, or else the deployed one. */
export function editedOf(versions: [Version, ...Version[]]): Version {
  const [latest] = versions;
  return latest.state === "ARCHIVED" && !latest.error ? (deployedOf(versions) ?? latest) : latest;
}

/** The two ends of a mapping, in words. */
export function endsOf(m: Mapping): string {
  if (m.excluded) return m.sourceField ?? "";
  return `${m.sourceField || "(constant)"} → ${m.destinationField || "(root)"}`;
}

/** What a mapping does besides copying, in words. */
export function optionsOf(m: Mapping): string {
  if (m.excluded) return "excluded";
  const { conversion, format, defaultValue, sourceField } = tidyMapping(m);
  const fallback = defaultValue !== undefined && `${sourceField ? "default " : ""}${stringifyJson(defaultValue)}`;
  return [conversion, format, fallback].filter(Boolean).join(", ");
}
