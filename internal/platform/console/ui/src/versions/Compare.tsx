import { useState } from "react";
import { editedOf, type Version } from "../pipelines/definition";
import type { Versions } from "../pipelines/queries";
import { Difference } from "./Difference";

export function Compare({ versions }: { versions: Versions }) {
  const [picked, setPicked] = useState<{ from?: number; to?: number }>({});
  const find = (number?: number) => versions.find((v) => v.version === number);
  const to = find(picked.to) ?? editedOf(versions);
  const from = find(picked.from) ?? versions.find((v) => v.version < to.version) ?? versions[0];
  const select = (end: "from" | "to", chosen: Version) => (
    <select
      aria-label={`Compare ${end}`}
      value={chosen.version}
      onChange={(event) => setPicked({ from: from.version, to: to.version, [end]: Number(event.target.value) })}
    >
      {versions.map((v) => (
        <option key={v.version} value={v.version}>
          Version {v.version}
        </option>
      ))}
    </select>
  );
  if (versions.length === 1)
    return <p className="muted">An edit after a deploy makes a new version, which you can compare here.</p>;
  return (
    <section className="stack compare">
      <div className="row">
        <h2>Compare</h2>
        {select("from", from)} to {select("to", to)}
      </div>
      <Difference from={from} to={to} />
    </section>
  );
}
