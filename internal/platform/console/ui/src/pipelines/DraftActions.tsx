import { useEffect, useState } from "react";
import { Button } from "../components/Button";
import { DeployDialog } from "../versions/DeployDialog";
import type { Version } from "./definition";
import { Overtaken } from "./DraftNotices";
import type { Draft } from "./useDraft";

/** Ctrl or Cmd with S, Z, Shift+Z and Y. A text input keeps its own undo. */
function useShortcuts(draft: Draft) {
  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (!(event.ctrlKey || event.metaKey) || event.altKey || document.querySelector("dialog[open]")) return;
      const typing = event.target instanceof Element && event.target.matches("textarea, input:not([type=checkbox])");
      const key = event.key.toLowerCase();
      if (key === "s") {
        if (draft.dirty && !draft.saving) draft.save();
      } else if (typing || (key !== "z" && key !== "y")) return;
      else if (key === "y" || event.shiftKey) draft.redo();
      else draft.undo();
      event.preventDefault();
    };
    window.addEventListener("keydown", onKey);
    return () => window.removeEventListener("keydown", onKey);
  }, [draft]);
}

export function DraftActions({ draft, saved, deployed }: { draft: Draft; saved: Version; deployed?: Version }) {
  const [deploying, setDeploying] = useState(false);
  useShortcuts(draft);
  const empty = draft.definition.fieldMappings.length === 0;
  const waiting = draft.dirty || saved.state === "DRAFT" || saved.state === "ARCHIVED";
  return (
    <div className="row push">
      <span className="muted draft-state" role="status">
        {draft.dirty ? "Unsaved changes" : "Saved"}
      </span>
      <Button variant="quiet" title="Ctrl+Z" disabled={!draft.canUndo} onClick={draft.undo}>
        Undo
      </Button>
      <Button variant="quiet" title="Ctrl+Shift+Z" disabled={!draft.canRedo} onClick={draft.redo}>
        Redo
      </Button>
      <Button variant="quiet" disabled={!draft.dirty} onClick={draft.discard}>
        Discard
      </Button>
      <Button title="Ctrl+S" disabled={!draft.dirty} busy={draft.saving} onClick={draft.save}>
        Save draft
      </Button>
      <Button
        variant="primary"
        title={empty ? "Add a mapping first" : undefined}
        disabled={empty || !waiting}
        onClick={() => setDeploying(true)}
      >
        Deploy
      </Button>
      {deploying && (
        <DeployDialog
          title={`Deploy ${saved.name}?`}
          action="Deploy"
          from={deployed}
          to={draft.definition}
          version={() => (draft.dirty ? draft.saveAndWait() : saved)}
          onClose={() => setDeploying(false)}
        >
          <Overtaken draft={draft} />
        </DeployDialog>
      )}
    </div>
  );
}
