import { Badge } from "../components/Badge";
import type { Definition } from "../pipelines/definition";
import { diff, type Change } from "./diff";
import "./versions.css";

function Kind({ change }: { change: Change }) {
  if (change.before === undefined) return <Badge tone="good">Added</Badge>;
  return change.after === undefined ? <Badge tone="bad">Removed</Badge> : <Badge tone="warn">Changed</Badge>;
}

export function Difference({ from, to }: { from?: Definition; to: Definition }) {
  const changes = diff(from, to);
  if (changes.length === 0) return <p className="muted">The settings and the mappings are the same.</p>;
  return (
    <div className="card difference" tabIndex={0}>
      <table aria-label="Difference">
        <thead>
          <tr>
            <th>Change</th>
            <th>Field or setting</th>
            <th>Before</th>
            <th>After</th>
          </tr>
        </thead>
        <tbody>
          {changes.map((change, i) => (
            <tr key={i}>
              <td>
                <Kind change={change} />
              </td>
              <td>{change.subject}</td>
              <td>{change.before && <del className="mono tone-bad">{change.before}</del>}</td>
              <td>{change.after && <ins className="mono tone-good">{change.after}</ins>}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
