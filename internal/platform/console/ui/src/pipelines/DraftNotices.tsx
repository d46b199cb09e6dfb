import { Failure, Notice } from "../components/Notice";
import type { Version } from "./definition";
import type { Draft } from "./useDraft";

export function Overtaken({ draft }: { draft: Draft }) {
  return (
    draft.overtaken && (
      <Notice tone="warn">
        This pipeline was changed elsewhere while you edited it. Saving replaces those changes, and Discard takes them.
      </Notice>
    )
  );
}

export function DraftNotices({ draft, saved }: { draft: Draft; saved: Version }) {
  return (
    <>
      <Failure error={draft.refusal} />
      {saved.error && saved.state === "ARCHIVED" && (
        <Notice tone="bad">
          Version {saved.version} did not start: {saved.error}. Fix the cause and deploy again.
        </Notice>
      )}
      {saved.state === "DEPLOYING" && (
        <Notice>Version {saved.version} waits for the runners. If this lasts, check that an instance has the runner role.</Notice>
      )}
      <Overtaken draft={draft} />
    </>
  );
}
