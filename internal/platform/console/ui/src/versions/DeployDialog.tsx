import { useState } from "react";
import { Confirm } from "../components/Confirm";
import type { Definition, Version } from "../pipelines/definition";
import { deploy, useChange } from "../pipelines/queries";
import { Difference } from "./Difference";
import { SampleWarning } from "./SampleWarning";

interface Props {
  title: string;
  action: string;
  /** What is deployed now. */
  from?: Version;
  to: Definition;
  /** Gives the version to deploy, saving it first if need be. */
  version: () => Version | Promise<Version>;
  onClose: () => void;
}

export function DeployDialog({ title, action, from, to, version, onClose }: Props) {
  const [replaced] = useState(from);
  const change = useChange(async () => deploy(await version()));
  return (
    <Confirm
      wide
      title={title}
      action={action}
      busy={change.isPending}
      error={change.error}
      onConfirm={() => change.mutate(undefined, { onSuccess: onClose })}
      onClose={onClose}
    >
      <p>
        {replaced
          ? `This replaces version ${replaced.version}, and goes on from where that stops. What was already written stays as it is.`
          : `This reads ${to.sourceTopic} from its earliest record, and writes ${to.destinationTopic}.`}
        {!to.enabled && " It stays paused until you resume it."}
      </p>
      <SampleWarning definition={to} />
      <Difference from={replaced} to={to} />
    </Confirm>
  );
}
