import { useState } from "react";
import { useNavigate } from "react-router";
import { api, path } from "../api/client";
import { Field } from "../components/Field";
import { FormDialog } from "../components/FormDialog";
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
    <FormDialog
      title="New pipeline"
      action="Create"
      busy={create.isPending}
      error={Object.keys(form).some((field) => errorAt(create.error, field)) ? null : create.error}
      onSubmit={() => create.mutate(undefined, { onSuccess: () => void navigate(path`/pipelines/${form.name}`) })}
      onClose={onClose}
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
    </FormDialog>
  );
}
