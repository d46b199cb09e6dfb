import { useState } from "react";
import { useNavigate } from "react-router";
import { api, path } from "../api/client";
import { Button } from "../components/Button";
import { Dialog } from "../components/Dialog";
import { Field } from "../components/Field";
import { Failure } from "../components/Notice";
import { errorAt } from "./errors";
import { useChange } from "./queries";
import { TopicFields } from "./TopicFields";

export function CreateDialog({ onClose }: { onClose: () => void }) {
  const navigate = useNavigate();
  const [form, setForm] = useState({ name: "", sourceTopic: "events.raw", destinationTopic: "" });
  const create = useChange(() => api.post("/pipelines", { body: { ...form, fieldMappings: [] } }));
  const edit = (patch: Partial<typeof form>) => {
    create.reset();
    setForm({ ...form, ...patch });
  };
  return (
    <Dialog title="New pipeline" onClose={onClose}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          create.mutate(undefined, { onSuccess: () => void navigate(path`/pipelines/${form.name}`) });
        }}
      >
        <Field
          label="Name"
          required
          hint="Letters, digits, dots, dashes and underscores. It cannot be changed later."
          value={form.name}
          error={errorAt(create.error, "name")}
          onChange={(name) => edit({ name })}
        />
        <TopicFields value={form} error={create.error} onChange={edit} />
        {!Object.keys(form).some((field) => errorAt(create.error, field)) && <Failure error={create.error} />}
        <div className="row end">
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" busy={create.isPending}>
            Create
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
