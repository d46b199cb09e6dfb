import "./live.css";
import type { ReactNode } from "react";
import { Badge, type Tone } from "../components/Badge";
import { Notice } from "../components/Notice";
import { formatAge, formatRate, newest, oldestUnsettled, stageFigures, sum, sumRates, type Readings } from "./figures";
import { Graph } from "./Graph";
import type { Health, Runner } from "./snapshot";
import { StageTable } from "./StageTable";

/** A stage is marked once a message has waited this long. */
const longWaitNanos = 2e9;

function Tile({ title, note, children }: { title: string; note: string; children: ReactNode }) {
  return (
    <section className="card live-tile" aria-label={title}>
      <small className="muted">{title}</small>
      <span className="live-figure">{children}</span>
      <small className="muted truncate" title={note}>
        {note}
      </small>
    </section>
  );
}

/** The state of the runner that is worst off. */
function stateOf(healths: Health[]): [Tone, string] {
  if (healths.some((h) => !h.live)) return ["bad", "Not working"];
  if (healths.some((h) => !h.ready && !h.paused)) return ["warn", "Not ready"];
  return healths.some((h) => h.paused) ? ["neutral", "Paused"] : ["good", "Running"];
}

function describeRunners(runners: Runner[]): string {
  const versions = [...new Set(runners.flatMap((r) => r.version ?? []))];
  if (versions.length === 0) return "in this process";
  return `version ${versions.join(" and ")} on ${runners.length} ${runners.length === 1 ? "runner" : "runners"}`;
}

/** A pipeline as it runs, summed over its runners. */
export function LiveView({ readings }: { readings: Readings }) {
  const { runners, lag } = readings.now;
  const stages = stageFigures(readings);
  const entries = stages.filter(({ kind }) => kind === "source" || kind === "inlet");
  const oldest = oldestUnsettled(runners);
  const [tone, state] = stateOf(runners.map((r) => r.health));
  return (
    <div className="stack">
      <div className="live-tiles">
        <Tile title="State" note={describeRunners(runners)}>
          <Badge tone={tone}>{state}</Badge>
        </Tile>
        <Tile title="Intake" note={`${sum(entries.map((s) => s.inFlight)).toLocaleString()} in flight`}>
          {formatRate(sumRates(entries.map((s) => s.rate)))}
        </Tile>
        <Tile title="Lag" note="records behind the source">
          {(lag ?? sum(entries.map((s) => s.lag))).toLocaleString()}
        </Tile>
        <Tile
          title="Oldest unsettled message"
          note={oldest ? `${oldest.origin}, at ${oldest.stage}: ${oldest.state}` : "no message is in flight"}
        >
          {oldest ? formatAge(oldest.ageNanos) : "None"}
        </Tile>
      </div>
      {runners
        .filter(({ health }) => health.reason && !(health.paused && health.live))
        .map(({ id = "", health }) => (
          <Notice key={id} tone={health.live ? "warn" : "bad"}>
            {id && `Runner ${id}: `}
            {health.reason}
          </Notice>
        ))}
      {stages.length > 0 && (
        <>
          <Graph
            stages={stages}
            channels={newest(runners)?.edges ?? []}
            waiting={oldest && oldest.ageNanos > longWaitNanos ? oldest.stage : undefined}
          />
          <StageTable stages={stages} />
        </>
      )}
    </div>
  );
}
