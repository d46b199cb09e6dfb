import { Link, useParams } from "react-router";
import { ApiError, path } from "../api/client";
import { Notice } from "../components/Notice";
import { Empty, Loaded } from "../components/States";
import { Mapper } from "../mapper/Mapper";
import { usePasted } from "../mapper/useTrial";
import { DeadLettersTab } from "../operations/DeadLettersTab";
import { RuntimeTab } from "../operations/RuntimeTab";
import { NotFound } from "../shell/Lost";
import { VersionsTab } from "../versions/VersionsTab";
import { deployedOf, editedOf } from "./definition";
import { DraftActions } from "./DraftActions";
import { DraftNotices } from "./DraftNotices";
import { LeaveGuard } from "./LeaveGuard";
import { PauseButton } from "./PauseButton";
import { useVersions, type Versions } from "./queries";
import { SettingsTab } from "./SettingsTab";
import { StateBadge } from "./StateBadge";
import { useDraft } from "./useDraft";

const tabs = { mapper: "Mapper", settings: "Settings", versions: "Versions", runtime: "Runtime", "dead-letters": "Dead letters" };

/** It holds the draft and the test payload, so that they outlast a change of tab. */
function Workspace({ versions, tab }: { versions: Versions; tab: string }) {
  const saved = editedOf(versions);
  const deployed = deployedOf(versions);
  const draft = useDraft(saved);
  const pasted = usePasted();
  const { name } = saved;
  const editing = tab === "mapper" || tab === "settings";
  return (
    <>
      <header className="pipeline-head">
        <div className="row">
          <h1 className="truncate">{name}</h1>
          {deployed && <StateBadge of={deployed} />}
          {saved !== deployed && <StateBadge of={saved} />}
          <span className="muted truncate">{saved.description}</span>
          <span className="push" />
          {editing && deployed?.state === "ACTIVE" && (
            <Notice tone="warn">
              This pipeline is active. Edits go to a draft, and v{deployed.version} runs until you deploy it.
            </Notice>
          )}
          {deployed && <PauseButton deployed={deployed} />}
        </div>
        <div className="row wrap">
          <nav className="tabs" aria-label="Pipeline">
            {Object.entries(tabs).map(([id, label]) => (
              <Link key={id} to={path`/pipelines/${name}/${id}`} aria-current={id === tab ? "page" : undefined}>
                {label}
              </Link>
            ))}
          </nav>
          {(editing || draft.dirty) && <DraftActions draft={draft} saved={saved} deployed={deployed} />}
        </div>
      </header>
      <DraftNotices draft={draft} saved={saved} />
      {tab === "mapper" && <Mapper draft={draft} pasted={pasted} />}
      {tab === "settings" && <SettingsTab draft={draft} />}
      {tab === "versions" && <VersionsTab versions={versions} />}
      {tab === "runtime" && <RuntimeTab name={name} />}
      {tab === "dead-letters" && <DeadLettersTab name={name} />}
      {draft.dirty && <LeaveGuard name={name} />}
    </>
  );
}

export function PipelinePage() {
  const { name = "", tab = "mapper" } = useParams();
  const versions = useVersions(name);
  if (!Object.hasOwn(tabs, tab)) return <NotFound />;
  if (!versions.data && versions.error instanceof ApiError && versions.error.status === 404) {
    return (
      <Empty title={`There is no pipeline ${name}`}>
        <Link to="/pipelines">Go to the pipelines</Link>
      </Empty>
    );
  }
  return (
    <div className="page">
      <Loaded query={versions} what="the pipeline">
        {(list) => <Workspace key={name} versions={list} tab={tab} />}
      </Loaded>
    </div>
  );
}
