import { useId } from "react";
import { formatRate, type StageFigures } from "./figures";
import { box, curve, layOut, type Layout } from "./layout";
import type { Channel } from "./snapshot";

/** A graph is shrunk to fit only this far. Then it scrolls. */
const smallestScale = 0.7;
const longestLabel = 14;

function StageCard({ stage, waiting }: { stage: StageFigures; waiting: boolean }) {
  const where = [stage.system, stage.topic?.replaceAll(",", ", ")].filter(Boolean).join(" ");
  const failed = stage.deadLettered + stage.skipped + stage.redelivered + stage.failed;
  return (
    <div className={waiting ? "live-stage waiting" : "live-stage"} role="group" aria-label={`Stage ${stage.name}`}>
      <div className="row">
        <strong className="truncate" title={stage.name}>
          {stage.name}
        </strong>
        <small className="muted push">{stage.kind}</small>
      </div>
      <small className="muted truncate" title={where}>
        {where}
      </small>
      <span className="live-figure">{formatRate(stage.rate)}</span>
      <small className="row">
        <span className="muted truncate">{stage.succeeded.toLocaleString()} done</span>
        {failed > 0 && <span className="error push">{failed.toLocaleString()} failed</span>}
      </small>
    </div>
  );
}

type Route = Layout["routes"][number];

function Wire({ channel, points, flowing, labelled, arrow }: Route & { flowing: boolean; labelled: boolean; arrow: string }) {
  const [start, next] = points;
  const name = channel.channel;
  return (
    <g className={`live-wire ${channel.deadLetters ? "dead" : ""}`}>
      <title>{`${name}: ${channel.from} to ${channel.to}`}</title>
      <path d={curve(points)} markerEnd={`url(#${arrow})`} />
      {flowing && <path className="flow" d={curve(points)} />}
      {start && next && labelled && (
        <text x={(start.x + next.x) / 2} y={(start.y + next.y) / 2 - 9}>
          {name.length > longestLabel ? `${name.slice(0, longestLabel - 1)}…` : name}
        </text>
      )}
    </g>
  );
}

interface Props {
  stages: StageFigures[];
  channels: Channel[];
  /** The stage that holds things up, if one does. */
  waiting?: string;
}

export function Graph({ stages, channels, waiting }: Props) {
  const arrow = useId();
  const byName = new Map(stages.map((stage) => [stage.name, stage]));
  const { width, height, places, routes } = layOut([...byName.keys()], channels);
  const isFlowing = ({ from, to, deadLetters }: Channel) =>
    Boolean(byName.get(from)?.rate && byName.get(to)?.rate && (!deadLetters || byName.get(from)?.deadLettered));
  // A channel that joins several stages is named once.
  const isLabelled = (route: Route) =>
    !route.channel.deadLetters && route === routes.find((r) => r.channel.channel === route.channel.channel);
  return (
    <section className="card live-graph" aria-label="Topology" tabIndex={0}>
      <svg viewBox={`0 0 ${width} ${height}`} style={{ maxWidth: width, minWidth: width * smallestScale }}>
        <marker id={arrow} viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
          <path d="M0,0 L8,4 L0,8 z" />
        </marker>
        {routes.map((route, i) => (
          <Wire key={i} {...route} flowing={isFlowing(route.channel)} labelled={isLabelled(route)} arrow={arrow} />
        ))}
        {stages.map((stage) => (
          <foreignObject key={stage.name} {...places.get(stage.name)} {...box}>
            <StageCard stage={stage} waiting={stage.name === waiting} />
          </foreignObject>
        ))}
      </svg>
    </section>
  );
}
