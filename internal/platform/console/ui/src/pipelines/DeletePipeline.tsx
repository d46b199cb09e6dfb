import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, path } from "../api/client";
import { Button } from "../components/Button";
import { Confirm } from "../components/Confirm";
import { discarding } from "./LeaveGuard";

export function DeletePipeline({ name }: { name: string }) {
  const navigate = useNavigate();
  const [asking, setAsking] = useState(false);
  const remove = useMutation({
    mutationFn: () => api.delete(path`/pipelines/${name}`),
    onSuccess: () => navigate("/pipelines", { state: discarding }),
  });
  return (
    <section className="card padded row">
      <p className="muted">Deleting the pipeline stops it and removes all its versions. Its topics stay.</p>
      <span className="push" />
      <Button variant="danger" onClick={() => setAsking(true)}>
        Delete pipeline
      </Button>
      {asking && (
        <Confirm
          title={`Delete ${name}?`}
          action="Delete"
          danger
          busy={remove.isPending}
          error={remove.error}
          onConfirm={() => remove.mutate()}
          onClose={() => setAsking(false)}
        >
          <p>This cannot be undone. A new pipeline of this name would read its source from the start.</p>
        </Confirm>
      )}
    </section>
  );
}
