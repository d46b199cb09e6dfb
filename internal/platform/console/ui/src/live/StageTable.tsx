import type { StageFigures } from "./figures";
import type { Counters } from "./snapshot";

const columns: [keyof Counters, string][] = [
  ["received", "Received"],
  ["succeeded", "Done"],
  ["filtered", "Filtered"],
  ["retried", "Retried"],
  ["deadLettered", "Dead-lettered"],
  ["skipped", "Skipped"],
  ["redelivered", "Redelivered"],
  ["failed", "Fatal"],
  ["abandoned", "Abandoned"],
  ["queued", "Queued"],
  ["pending", "Pending"],
];

export function StageTable({ stages }: { stages: StageFigures[] }) {
  return (
    <div className="card">
      <table className="live-counters" aria-label="Counters since the last start">
        <thead>
          <tr>
            <th>Stage, since the last start</th>
            {columns.map(([counter, title]) => (
              <th key={counter} className="number">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {stages.map((stage) => (
            <tr key={stage.name}>
              <td>{stage.name}</td>
              {columns.map(([counter]) => (
                <td key={counter} className={stage[counter] ? "number" : "number muted"}>
                  {stage[counter].toLocaleString()}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
