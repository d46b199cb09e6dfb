import { useState } from "react";
import { ApiError } from "../api/client";
import { useStatus } from "../api/status";
import { Badge, type Tone } from "../components/Badge";
import { Button } from "../components/Button";
import { Dialog } from "../components/Dialog";
import { Failure, Notice } from "../components/Notice";

const looks = {
  UP: ["good", "Server up"],
  DEGRADED: ["warn", "Server degraded"],
  DOWN: ["bad", "Server down"],
} satisfies Record<string, [Tone, string]>;

export function ServerStatus() {
  const { data, error } = useStatus();
  const [open, setOpen] = useState(false);
  const failure = error instanceof ApiError && error.status === 401 ? "Token needed" : "No answer";
  const [tone, label]: [Tone, string] = error ? ["bad", failure] : data ? looks[data.status] : ["neutral", "Connecting"];
  return (
    <>
      <Button variant="quiet" onClick={() => setOpen(true)}>
        <Badge tone={tone}>{label}</Badge>
      </Button>
      {open && (
        <Dialog title={label} onClose={() => setOpen(false)}>
          <Failure error={error} />
          {!error && data?.status === "UP" && <p>Kafka, the database and every deployed pipeline are working.</p>}
          {Object.entries(data?.problems ?? {}).map(([part, problem]) => (
            <Notice key={part} tone="bad">
              <strong>{part}:</strong> {problem}
            </Notice>
          ))}
          {data && <p className="muted">Braid {data.version}</p>}
        </Dialog>
      )}
    </>
  );
}
