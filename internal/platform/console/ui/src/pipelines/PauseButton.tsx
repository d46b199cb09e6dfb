import { api, path } from "../api/client";
import { Button } from "../components/Button";
import { Dialog } from "../components/Dialog";
import { Failure } from "../components/Notice";
import type { Version } from "./definition";
import { useChange } from "./queries";

export function PauseButton({ deployed }: { deployed: Version }) {
  const action = deployed.state === "PAUSED" ? "Resume" : "Pause";
  const change = useChange(() => api.post(path`/pipelines/${deployed.name}/${action.toLowerCase()}`));
  return (
    <>
      <Button busy={change.isPending} onClick={() => change.mutate()}>
        {action}
      </Button>
      {change.error && (
        <Dialog title={`${action} has failed`} onClose={change.reset}>
          <Failure error={change.error} />
        </Dialog>
      )}
    </>
  );
}
