import { useState } from "react";
import { api, path } from "../api/client";
import { Button } from "../components/Button";
import { Confirm } from "../components/Confirm";
import { Time } from "../components/Time";
import { deployedOf, type Version } from "../pipelines/definition";
import { useChange, type Versions } from "../pipelines/queries";
import { StateBadge } from "../pipelines/StateBadge";
import { Compare } from "./Compare";
import { DeployDialog } from "./DeployDialog";

function DeleteDialog({ version: { name, version }, onClose }: { version: Version; onClose: () => void }) {
  const remove = useChange(() => api.delete(path`/pipelines/${name}/versions/${version}`));
  return (
    <Confirm
      title={`Delete version ${version}?`}
      action="Delete"
      danger
      busy={remove.isPending}
      error={remove.error}
      onConfirm={() => remove.mutate(undefined, { onSuccess: onClose })}
      onClose={onClose}
    >
      <p>You will not be able to deploy it or compare with it.</p>
    </Confirm>
  );
}

export function VersionsTab({ versions }: { versions: Versions }) {
  const deployed = deployedOf(versions);
  const [asked, setAsked] = useState<{ action: string; version: Version }>();
  // A draft may change while its dialog is open.
  const current = versions.find((v) => v.version === asked?.version.version);
  const close = () => setAsked(undefined);
  const actions = (version: Version) => {
    const action = deployed && version.version < deployed.version ? "Roll back" : "Deploy";
    return (
      <div className="row end">
        <Button disabled={version.fieldMappings.length === 0} onClick={() => setAsked({ action, version })}>
          {action}
        </Button>
        <Button variant="quiet" disabled={versions.length === 1} onClick={() => setAsked({ action: "Delete", version })}>
          Delete
        </Button>
      </div>
    );
  };
  return (
    <>
      <div className="card versions">
        <table aria-label="Versions">
          <thead>
            <tr>
              <th>Version</th>
              <th>State</th>
              <th className="number">Mappings</th>
              <th>Changed</th>
              <th>Deployed</th>
              <th aria-label="Actions" />
            </tr>
          </thead>
          <tbody>
            {versions.map((v) => (
              <tr key={v.version}>
                <td>
                  <strong>Version {v.version}</strong>
                </td>
                <td>
                  <StateBadge of={v} numbered={false} /> <span className="error">{v.error}</span>
                </td>
                <td className="number">{v.fieldMappings.length}</td>
                <td className="muted">
                  <Time value={v.updatedAt} />
                </td>
                <td className="muted">{v.deployedAt ? <Time value={v.deployedAt} /> : "Never"}</td>
                <td>{(v.state === "DRAFT" || v.state === "ARCHIVED") && actions(v)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <Compare versions={versions} />
      {asked?.action === "Delete" && <DeleteDialog version={asked.version} onClose={close} />}
      {asked && asked.action !== "Delete" && (
        <DeployDialog
          title={`${asked.action === "Deploy" ? "Deploy" : "Roll back to"} version ${asked.version.version}?`}
          action={asked.action}
          from={deployed}
          to={current ?? asked.version}
          version={() => current ?? asked.version}
          onClose={close}
        />
      )}
    </>
  );
}
