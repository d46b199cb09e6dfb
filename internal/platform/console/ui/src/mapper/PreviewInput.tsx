import { useQueryClient } from "@tanstack/react-query";
import { stringifyJson } from "../api/json";
import { Button } from "../components/Button";
import { Json } from "../components/Json";
import { Notice } from "../components/Notice";
import { Empty, Loaded } from "../components/States";
import type { Trial } from "./useTrial";

function Sample({ trial }: { trial: Trial }) {
  return (
    <Loaded query={trial.samples} what="samples">
      {({ payloads, bare }) => (
        <>
          {bare > 0 && (
            <Notice tone="warn">
              Recent records with no envelope: {bare}. They would be dead-lettered. For bare JSON, turn the envelope off in
              Settings.
            </Notice>
          )}
          {payloads.length > 0 ? (
            <Json label="Input" value={payloads[trial.index]} />
          ) : (
            <Empty title="No samples yet">
              <p>None of the topic's latest records is for this pipeline. Send one, or test a payload.</p>
            </Empty>
          )}
        </>
      )}
    </Loaded>
  );
}

function SampleControls({ trial: { index, payloads, show } }: { trial: Trial }) {
  const queries = useQueryClient();
  const step = (by: number) => show((index + by + payloads.length) % payloads.length);
  return (
    <>
      {payloads.length > 0 && (
        <>
          <Button variant="quiet" aria-label="Previous sample" onClick={() => step(-1)}>
            ‹
          </Button>
          <span className="muted">
            Sample {index + 1} of {payloads.length}
          </span>
          <Button variant="quiet" aria-label="Next sample" onClick={() => step(1)}>
            ›
          </Button>
        </>
      )}
      <span className="push" />
      <Button
        variant="quiet"
        title="Read the topics' fields and samples again"
        onClick={() => void queries.invalidateQueries({ queryKey: ["topics"] })}
      >
        Refresh
      </Button>
    </>
  );
}

/** A sample of the topic, or a payload of the user's own. */
export function PreviewInput({ trial }: { trial: Trial }) {
  const toggle = () => {
    const sample = trial.payloads[trial.index];
    if (!trial.testing && !trial.text && sample !== undefined) trial.setText(stringifyJson(sample, 2));
    trial.setTesting(!trial.testing);
  };
  return (
    <div className="pane">
      <div className="row">
        <h3>Input</h3>
        {trial.testing ? <span className="muted test-note">A test publishes nothing.</span> : <SampleControls trial={trial} />}
        <Button onClick={toggle}>{trial.testing ? "Back to samples" : "Test a payload"}</Button>
      </div>
      {trial.testing ? (
        <textarea
          className="mono"
          aria-label="Test payload"
          placeholder='Paste a payload, such as {"total": "12.50"}'
          spellCheck={false}
          aria-invalid={Boolean(trial.textError)}
          value={trial.text}
          onChange={(event) => trial.setText(event.target.value)}
        />
      ) : (
        <Sample trial={trial} />
      )}
    </div>
  );
}
