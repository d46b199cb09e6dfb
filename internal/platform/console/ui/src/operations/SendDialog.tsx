import { useMutation, useQueryClient } from "@tanstack/react-query";
import { useId } from "react";
import { api } from "../api/client";
import { checkJson } from "../api/json";
import { Field } from "../components/Field";
import { FormDialog } from "../components/FormDialog";
import { useEventNames } from "./events";

export const exampleEvent = {
  type: "order.created",
  source: "console",
  payload: '{\n  "orderId": 5001,\n  "total": "129.99"\n}',
};

function readPayload(text: string) {
  try {
    return checkJson(text);
  } catch (cause) {
    throw new Error(`The payload is not JSON. ${(cause as Error).message}`, { cause });
  }
}

interface Props {
  /** The page holds it, so that it outlasts the dialog. */
  form: typeof exampleEvent;
  onChange: (form: typeof exampleEvent) => void;
  onSent: (id: string) => void;
  onClose: () => void;
}

export function SendDialog({ form, onChange, onSent, onClose }: Props) {
  const { type, source, payload } = form;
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
    <FormDialog
      title="Send an event"
      action="Send"
      busy={send.isPending}
      error={send.error}
      onSubmit={send.mutate}
      onClose={onClose}
    >
      <div className="columns">
        <Field
          label="Type"
          required
          options={useEventNames("types")}
          value={type}
          onChange={(type) => onChange({ ...form, type })}
        />
        <Field
          label="Source"
          required
          options={useEventNames("sources")}
          value={source}
          onChange={(source) => onChange({ ...form, source })}
        />
      </div>
      <div className="field">
        <label htmlFor={id}>Payload</label>
        <textarea
          id={id}
          className="mono ops-payload"
          rows={10}
          spellCheck={false}
          value={payload}
          onChange={(event) => onChange({ ...form, payload: event.target.value })}
        />
        <small className="muted">A JSON object. It goes to events.raw, where deployed pipelines read it.</small>
      </div>
    </FormDialog>
  );
}
