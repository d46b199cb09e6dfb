import { Badge } from "../components/Badge";
import { Button } from "../components/Button";
import { Json } from "../components/Json";
import { Notice } from "../components/Notice";
import { Loaded } from "../components/States";
import { endsOf } from "../pipelines/definition";
import { focusIn } from "./focus";
import type { Fault, Preview } from "./queries";
import type { Editor } from "./useEditor";
import type { Trial } from "./useTrial";

function FaultList({ title, faults, editor }: { title: string; faults: Fault[]; editor: Editor }) {
  return (
    <div className="faults stack" role="group" aria-label="Errors">
      <p className="muted">{title}</p>
      {faults.map((fault, i) => {
        const mapping = editor.mappings[fault.mapping];
        const open = () => {
          editor.select(fault.mapping);
          focusIn("panel");
        };
        return (
          <button key={i} type="button" className="notice tone-bad" disabled={!mapping} onClick={open}>
            <strong className="mono">{mapping ? endsOf(mapping) : fault.field}</strong> {fault.reason}
          </button>
        );
      })}
    </div>
  );
}

function Result({ preview, trial, editor }: { preview: Preview; trial: Trial; editor: Editor }) {
  const result = preview.results[trial.index];
  if (preview.definitionErrors.length > 0)
    return <FaultList title="These mappings cannot be saved:" faults={preview.definitionErrors} editor={editor} />;
  if (trial.testing && trial.textError) return <Notice tone="bad">{trial.textError}</Notice>;
  if (!result) return <p className="state">The output appears here when there is an input.</p>;
  if (result.errors.length > 0)
    return <FaultList title="This event would be dead-lettered:" faults={result.errors} editor={editor} />;
  return <Json label="Output" value={result.output} />;
}

function Verdict({ trial: { failing, preview, index, show, testing } }: { trial: Trial }) {
  const total = preview.data?.results.length ?? 0;
  if (testing || total === 0) return null;
  if (failing.length === 0) return <Badge tone="good">{total === 1 ? "The sample passes" : `All ${total} samples pass`}</Badge>;
  return (
    <>
      <Button variant="quiet" onClick={() => show(failing.find((i) => i > index) ?? failing[0] ?? 0)}>
        Next failure
      </Button>
      <Badge tone="bad">
        {failing.length} of {total} failing
      </Badge>
    </>
  );
}

/** What the unsaved mappings make of the input. */
export function PreviewOutput({ trial, editor }: { trial: Trial; editor: Editor }) {
  return (
    <div className="pane" aria-busy={trial.preview.isPlaceholderData}>
      <div className="row">
        <h3>Output</h3>
        <span className="muted">Live preview</span>
        <span className="push" />
        <Verdict trial={trial} />
      </div>
      <Loaded query={trial.preview} what="the preview">
        {(preview) => <Result preview={preview} trial={trial} editor={editor} />}
      </Loaded>
    </div>
  );
}
