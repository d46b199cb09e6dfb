/** The JSON of live.Snapshot, as far as the view uses it. */
export interface Snapshot {
  nodes: Stage[];
  edges: Channel[];
  health: Health;
  stats: ({ name: string } & Counters)[];
  takenAt: string;
}

export interface Stage {
  name: string;
  kind: string;
  system?: string;
  topic?: string;
}

export interface Channel {
  from: string;
  to: string;
  channel: string;
  deadLetters: boolean;
}

export interface Health {
  ready: boolean;
  live: boolean;
  paused: boolean;
  reason?: string;
  oldest?: { origin: string; ageNanos: number; stage: string; state: string };
}

export const counterNames = [
  "received",
  "succeeded",
  "filtered",
  "retried",
  "skipped",
  "deadLettered",
  "redelivered",
  "failed",
  "abandoned",
  "queued",
  "pending",
  "inFlight",
  "lag",
] as const;

export type Counters = Record<(typeof counterNames)[number], number>;

/** A process that runs the pipeline. */
export interface Runner extends Snapshot {
  id?: string;
  version?: number;
}

/** A pipeline on all its runners. A lag that is given replaces the sum of the sources' own. */
export interface Runtime {
  lag?: number;
  runners: Runner[];
}
