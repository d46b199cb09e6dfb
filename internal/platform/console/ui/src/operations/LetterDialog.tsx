import type { JsonValue } from "../api/json";
import { Button } from "../components/Button";
import { Dialog } from "../components/Dialog";
import { Failure, Notice } from "../components/Notice";
import { Time } from "../components/Time";
import { Content } from "./Content";
import { EventLink } from "./events";
import { Facts } from "./Facts";

export interface Letter {
  id: number;
  eventId: string;
  version: number;
  error: string;
  attempts: number;
  origin: string;
  failedAt: string;
  replayedAt?: string;
  record?: JsonValue;
  recordBase64?: string;
}

interface Props {
  letter: Letter;
  busy: boolean;
  error: Error | null;
  onReplay: () => void;
  onClose: () => void;
}

export function LetterDialog({ letter, busy, error, onReplay, onClose }: Props) {
  return (
    <Dialog title="Dead letter" wide onClose={busy ? undefined : onClose}>
      <Notice tone="bad">{letter.error}</Notice>
      <Facts
        of={{
          Event: <EventLink id={letter.eventId} />,
          Origin: <code>{letter.origin}</code>,
          Failed: <Time value={letter.failedAt} />,
          Version: letter.version,
          Attempts: letter.attempts,
          Replayed: letter.replayedAt && <Time value={letter.replayedAt} />,
        }}
      />
      <Content title="Record" value={letter.record} base64={letter.recordBase64} />
      <Failure error={error} />
      <div className="row end">
        <Button variant="primary" busy={busy} onClick={onReplay}>
          {letter.replayedAt ? "Replay again" : "Replay"}
        </Button>
      </div>
    </Dialog>
  );
}
