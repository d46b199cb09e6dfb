import { counterNames, type Counters, type Health, type Runner, type Runtime, type Stage } from "./snapshot";

/** The latest reading, and those before it that rates are taken over, oldest first. */
export interface Readings {
  now: Runtime;
  past: Runtime[];
}

const keptReadings = 5;

export function withReading(old: Readings | undefined, now: Runtime): Readings {
  return { now, past: old ? [...old.past, old.now].slice(-keptReadings) : [] };
}

export interface StageFigures extends Stage, Counters {
  /** Messages begun each second. It is unknown until a runner has reported twice. */
  rate?: number;
}

export const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);

/** The sum of the rates that are known, if any is. */
export function sumRates(rates: (number | undefined)[]): number | undefined {
  const known = rates.filter((rate) => rate !== undefined);
  return known.length ? sum(known) : undefined;
}

// Number() is for a count beyond 2^53, which the API's reader does not make a number.
const count = (runner: Runner, stage: string, counter: keyof Counters) =>
  Number(runner.stats.find((s) => s.name === stage)?.[counter].toString() ?? 0);

/** Counters start again with each deploy or restart, so a rate reaches back only as far as they have grown. */
function rateOf(runner: Runner, stage: string, past: Runtime[]): number | undefined {
  let first = runner;
  for (const reading of past.toReversed()) {
    const earlier = reading.runners.find((r) => r.id === runner.id && r.version === runner.version);
    if (!earlier || count(earlier, stage, "received") > count(first, stage, "received")) break;
    first = earlier;
  }
  const seconds = (Date.parse(runner.takenAt) - Date.parse(first.takenAt)) / 1000;
  return seconds > 0 ? (count(runner, stage, "received") - count(first, stage, "received")) / seconds : undefined;
}

/** The runner whose topology is drawn. */
export const newest = (runners: Runner[]) => runners.toSorted((a, b) => (b.version ?? 0) - (a.version ?? 0))[0];

/** Each stage's counters and rate, summed over the runners. */
export function stageFigures({ now: { runners }, past }: Readings): StageFigures[] {
  return (newest(runners)?.nodes ?? []).map((stage) => ({
    ...stage,
    ...(Object.fromEntries(counterNames.map((c) => [c, sum(runners.map((r) => count(r, stage.name, c)))])) as Counters),
    rate: sumRates(runners.map((r) => rateOf(r, stage.name, past))),
  }));
}

export function oldestUnsettled(runners: Runner[]): Health["oldest"] {
  return runners.flatMap((r) => r.health.oldest ?? []).toSorted((a, b) => b.ageNanos - a.ageNanos)[0];
}

export function formatRate(rate: number | undefined): string {
  return rate === undefined ? "–" : `${rate.toLocaleString(undefined, { maximumFractionDigits: rate < 100 ? 1 : 0 })}/s`;
}

export function formatAge(nanos: number): string {
  const seconds = nanos / 1e9;
  if (seconds < 1) return `${Math.ceil(seconds * 1000)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}
