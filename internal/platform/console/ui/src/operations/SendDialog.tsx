import { useMutation, useQueryClient } from "@tanstack/react-query";
import { useId, useState } from "react";
import { api } from "../api/client";
import { parseJson } from "../api/json";
import { Button } from "../components/Button";
import { Dialog } from "../components/Dialog";
import { Field } from "../components/Field";
import { Failure } from "../components/Notice";
import { useEventNames } from "./events";

const example = '{\n  "orderId": 5001,\n  "total": "129.99"\n}';

function readPayload(text: string) {
  try {
    return parseJson(text);
  } catch (cause) {
    throw new Error(`The payload is not JSON. ${(cause as Error).message}`, { cause });
  }
}

export function SendDialog({ onSent, onClose }: { onSent: (id: string) => void; onClose: () => void }) {
  const [type, setType] = useState("order.created");
  const [source, setSource] = useState("console");
  const [payload, setPayload] = useState(example);
  const id = useId();
  const queries = useQueryClient();
  const send = useMutation({
    mutationFn: () => api.post<{ id: string }>("/events", { body: { type, source, payload: readPayload(payload) } }),
    onSuccess: (event) => {
      void queries.invalidateQueries({ queryKey: ["events"] });
      onSent(event.id);
    },
  });
  return (
    <Dialog title="Send an event" onClose={onClose}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          send.mutate();
        }}
      >
        <div className="columns">
          <Field
            label="Type"
            required

            options={useEventNames("types")}
            value={type}
            onChange={setType}
          />
          <Field label="Source" required options={useEventNames("sources")} value={source} onChange={setSource} />
        </div>
        <div className="field">
          <label htmlFor={id}>Payload</label>
          <textarea
            id={id}
            className="mono ops-payload"
            rows={10}
            spellCheck={false}
            value={payload}
            onChange={(event) => setPayload(event.target.value)}
          />
          <small className="muted">A JSON object. It goes to events.raw, where deployed pipelines read it.</small>
        </div>
        <Failure error={send.error} />
        <div className="row end">
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" busy={send.isPending}>
            Send
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
