import { Check } from "../components/Check";
import { Field } from "../components/Field";
import { ParsedField } from "../components/ParsedField";
import type { Definition } from "./definition";
import { DeletePipeline } from "./DeletePipeline";
import { errorAt } from "./errors";
import { readList, writeList } from "./lists";
import { TopicFields } from "./TopicFields";
import type { Draft } from "./useDraft";

const numbers = [
  ["retries", "Retries", "0 to 100"],
  ["backoffMs", "Backoff in milliseconds", "0 to 600,000"],
] as const;

export function SettingsTab({ draft }: { draft: Draft }) {
  const { definition: d, edit, refusal } = draft;
  const editHandling = (patch: Partial<Definition["errorHandling"]>) =>
    edit({ errorHandling: { ...d.errorHandling, ...patch } }, Object.keys(patch).join());
  return (
    <div className="stack settings">
      <section className="card padded stack">
        <h2>What it reads and writes</h2>
        <Field label="Description" value={d.description ?? ""} onChange={(description) => edit({ description }, "description")} />
        <TopicFields value={d} error={refusal} onChange={edit} />
        <ParsedField
          label="Event types"
          placeholder="All types"
          hint="Separated by commas, and in quotes if they hold one. Events of other types are skipped."
          value={d.eventTypes ?? []}
          read={readList}
          write={writeList}
          onChange={(eventTypes) => edit({ eventTypes }, "eventTypes")}
        />
        <div className="columns">
          <Check
            label="Records have an envelope"
            hint="Turn it off for a topic of bare JSON."
            checked={d.envelope}
            onChange={(envelope) => edit({ envelope })}
          />
          <Check
            label="Start when deployed"
            hint="Turn it off to deploy paused."
            checked={d.enabled}
            onChange={(enabled) => edit({ enabled })}
          />
        </div>
      </section>
      <section className="card padded stack">
        <h2>Error handling</h2>
        <p className="muted">A failed write is retried. An event that cannot be mapped is dead-lettered at once.</p>
        <div className="columns">
          {numbers.map(([key, label, hint]) => (
            <ParsedField
              key={key}
              label={label}
              hint={hint}
              type="number"
              min={0}
              value={d.errorHandling[key]}
              read={Number}
              write={String}
              error={errorAt(refusal, `errorHandling.${key}`)}
              onChange={(n) => editHandling({ [key]: n })}
            />
          ))}
          <ParsedField
            label="Dead-letter topic"
            value={d.errorHandling.deadLetterTopic}
            read={(topic) => topic || "events.failed"}
            write={String}
            error={errorAt(refusal, "errorHandling.deadLetterTopic")}
            onChange={(deadLetterTopic) => editHandling({ deadLetterTopic })}
          />
        </div>
      </section>
      <DeletePipeline name={d.name} />
    </div>
  );
}
