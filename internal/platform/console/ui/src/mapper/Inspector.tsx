import { useId } from "react";
import { Button } from "../components/Button";
import { Check } from "../components/Check";
import { Field } from "../components/Field";
import { Notice } from "../components/Notice";
import { ParsedField } from "../components/ParsedField";
import type { Mapping } from "../pipelines/definition";
import { conversions, formats } from "./conversions";
import { readDefault, writeDefault } from "./edits";
import { focusIn } from "./focus";
import type { Fault } from "./queries";
import type { Editor } from "./useEditor";

interface Props {
  editor: Editor;
  index: number;
  mapping: Mapping;
  fault?: Fault;
}

/** The options of the selected mapping. */
export function Inspector({ editor, index, mapping: m, fault }: Props) {
  const id = useId();
  const conversion = m.conversion ?? "NONE";
  const faultyKey = /^fieldMappings\[\d+\]\.(sourceField|destinationField|format|defaultValue)$/.exec(fault?.field ?? "")?.[1];
  const errorOf = (key: keyof Mapping) => (key === faultyKey ? fault?.reason : undefined);
  const text = (key: "sourceField" | "destinationField" | "format") => ({
    value: m[key] ?? "",
    error: errorOf(key),
    onChange: (value: string) => editor.type(index, { [key]: value }),
  });
  const close = () => {
    editor.select(undefined);
    focusIn("panel");
  };
  return (
    <div className="panel" role="group" aria-label="Mapping" onKeyDown={(event) => event.key === "Escape" && close()}>
      <div className="panel-head row">
        <h3>
          Mapping {index + 1} of {editor.mappings.length}
        </h3>
        <span className="push" />
        <Button variant="quiet" aria-label="Move up" title="Earlier in the output" onClick={() => editor.move(index, -1)}>
          ↑
        </Button>
        <Button variant="quiet" aria-label="Move down" title="Later in the output" onClick={() => editor.move(index, 1)}>
          ↓
        </Button>
        <Button onClick={close}>Done</Button>
      </div>
      <div className="panel-body stack">
        {fault && !faultyKey && <Notice tone="bad">{fault.reason}</Notice>}
        <Field label="Source" placeholder="None: a constant" {...text("sourceField")} />
        <Field label="Destination" {...text("destinationField")} />
        <div className="field">
          <label htmlFor={id}>Conversion</label>
          <select id={id} value={conversion} onChange={(event) => editor.set(index, { conversion: event.target.value })}>
            {[...conversions.keys()].map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
          <small className="muted">{conversions.get(conversion)}</small>
        </div>
        {conversion === "TO_TIMESTAMP" && <Field label="Format" placeholder="ISO 8601" options={formats} {...text("format")} />}
        <ParsedField
          label={m.sourceField ? "Default" : "Value"}
          placeholder={m.sourceField && "If missing or null"}
          hint="Text, JSON, ${now} or ${uuid}"
          error={errorOf("defaultValue")}
          value={m.defaultValue}
          read={readDefault}
          write={writeDefault}
          onChange={(defaultValue) => editor.type(index, { defaultValue })}
        />
      </div>
      <div className="panel-foot row">
        <Check
          label="Exclude from the output"
          disabled={!m.sourceField}
          checked={m.excluded ?? false}
          onChange={(excluded) => editor.set(index, { excluded })}
        />
        <span className="push" />
        <Button
          variant="danger"
          onClick={() => {
            editor.remove(index);
            focusIn("panel");
          }}
        >
          Remove
        </Button>
      </div>
    </div>
  );
}
