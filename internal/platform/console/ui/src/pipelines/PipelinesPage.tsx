import { useState } from "react";
import { Link } from "react-router";
import { path } from "../api/client";
import { useStatus } from "../api/status";
import { Badge } from "../components/Badge";
import { Button } from "../components/Button";
import { Empty, Loaded } from "../components/States";
import { Time } from "../components/Time";
import { CreateDialog } from "./CreateDialog";
import type { Pipeline } from "./definition";
import { usePipelines } from "./queries";
import { StateBadge } from "./StateBadge";
import "./pipelines.css";

function PipelineRow({ pipeline: p, problem, lag }: { pipeline: Pipeline; problem?: string; lag?: number }) {
  return (
    <tr>
      <td>
        <Link to={path`/pipelines/${p.name}`}>
          <strong>{p.name}</strong>
        </Link>
        <div className="muted">{p.description}</div>
      </td>
      <td>
        <div className="row">
          <StateBadge of={p} />
          {p.draftVersion && p.draftVersion !== p.version && <StateBadge of={{ state: "DRAFT", version: p.draftVersion }} />}
          {problem && (
            <Badge tone="bad" title={problem}>
              Not working
            </Badge>
          )}
        </div>
      </td>
      <td className="mono">
        {p.sourceTopic} → {p.destinationTopic}
      </td>
      <td className="number">{p.fieldMappings.length}</td>
      <td className="number">{lag?.toLocaleString() ?? "–"}</td>
      <td className="muted number">
        <Time value={p.updatedAt} />
      </td>
    </tr>
  );
}

export function PipelinesPage() {
  const pipelines = usePipelines();
  const { data: status } = useStatus();
  const problems = new Map(Object.entries(status?.problems ?? {}));
  const lags = new Map(Object.entries(status?.lag ?? {}));
  const [creating, setCreating] = useState(false);
  return (
    <div className="page">
      <div className="row">
        <h1>Pipelines</h1>
        <span className="push" />
        <Button variant="primary" onClick={() => setCreating(true)}>
          New pipeline
        </Button>
      </div>
      <Loaded query={pipelines} what="the pipelines">
        {(list) => (
          <div className="card">
            {list.length === 0 ? (
              <Empty title="No pipelines yet">
                <p>A pipeline reads a topic, reshapes each event and writes another topic.</p>
                <Button onClick={() => setCreating(true)}>Create the first one</Button>
                <p>
                  To look around with sample traffic, start the server with <code>braid serve --demo</code>.
                </p>
              </Empty>
            ) : (
              <table>
                <thead>
                  <tr>
                    <th>Name</th>
                    <th>State</th>
                    <th>Topics</th>
                    <th className="number">Mappings</th>
                    <th className="number">Lag</th>
                    <th className="number">Changed</th>
                  </tr>
                </thead>
                <tbody>
                  {list.map((p) => (
                    <PipelineRow key={p.name} pipeline={p} problem={problems.get(`pipeline ${p.name}`)} lag={lags.get(p.name)} />
                  ))}
                </tbody>
              </table>
            )}
          </div>
        )}
      </Loaded>
      {creating && <CreateDialog onClose={() => setCreating(false)} />}
    </div>
  );
}
