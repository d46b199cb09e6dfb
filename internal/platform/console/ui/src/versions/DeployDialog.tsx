import { useState, type ReactNode } from "react";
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
  children?: ReactNode;
}

function effectOf(replaced: Version | undefined, to: Definition): string {
  const start = `reads ${to.sourceTopic} from its earliest record`;
  if (!replaced) return `This ${start}, and writes ${to.destinationTopic}.`;
  const reading =
    replaced.sourceTopic === to.sourceTopic ? "goes on from where that stops" : `${start}, unless an earlier version has read it`;
  return `This replaces version ${replaced.version}, and ${reading}. What was already written stays as it is.`;
}

export function DeployDialog({ title, action, from, to, version, onClose, children }: Props) {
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
        {effectOf(replaced, to)}
        {to.enabled && replaced?.state === "PAUSED" && " It ends the pause."}
        {!to.enabled && " It stays paused until you resume it."}
      </p>
      {children}
      <SampleWarning definition={to} />
      <Difference from={replaced} to={to} />
    </Confirm>
  );
}
