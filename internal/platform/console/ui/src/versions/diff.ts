import { endsOf, optionsOf, type Definition, type Mapping } from "../pipelines/definition";
import { writeList } from "../pipelines/lists";

/** Something that was added (it has no before), removed (no after) or changed. */
export interface Change {
  subject: string;
  before?: string;
  after?: string;
}

function settingsOf(d: Definition): Map<string, string> {
  return new Map([
    ["Description", d.description || "none"],
    ["Source topic", d.sourceTopic],
    ["Destination topic", d.destinationTopic],
    ["Event types", writeList(d.eventTypes ?? []) || "all"],
    ["Envelope", d.envelope ? "yes" : "no"],
    ["Start when deployed", d.enabled ? "yes" : "no"],
    ["Retries", String(d.errorHandling.retries)],
    ["Backoff", `${d.errorHandling.backoffMs} ms`],
    ["Dead-letter topic", d.errorHandling.deadLetterTopic],
  ]);
}

/** A mapping is known by what it writes. Exclusions and flattened objects may share a destination. */
function subjectsOf(mappings: Mapping[]): Map<string, string> {
  const subjects = new Map<string, string>();
  for (const m of mappings) {
    const name = m.excluded ? `${m.sourceField ?? ""} (source)` : m.destinationField || "(root)";
    let subject = name;
    for (let n = 2; subjects.has(subject); n++) subject = `${name} (${n})`;
    subjects.set(subject, [endsOf(m), optionsOf(m)].filter(Boolean).join(" · "));
  }
  return subjects;
}

function compare(before: Map<string, string>, after: Map<string, string>): Change[] {
  return [...new Set([...after.keys(), ...before.keys()])]
    .map((subject) => ({ subject, before: before.get(subject), after: after.get(subject) }))
    .filter((change) => change.before !== change.after);
}

/** What changes from one definition to another. With no first one, all mappings are new. */
export function diff(from: Definition | undefined, to: Definition): Change[] {
  const before = subjectsOf(from?.fieldMappings ?? []);
  const after = subjectsOf(to.fieldMappings);
  const order = (of: Map<string, string>) =>
    new Map([["Order of fields", [...of.keys()].filter((key) => before.has(key) && after.has(key)).join(", ")]]);
  return [...compare(settingsOf(from ?? to), settingsOf(to)), ...compare(before, after), ...compare(order(before), order(after))];
}
