import { useMemo, useState, type KeyboardEvent } from "react";
import { Button } from "../components/Button";
import { Empty } from "../components/States";
import type { Definition } from "../pipelines/definition";
import { FieldList } from "./FieldList";
import { matching, rowsOf, type Row, type Side } from "./fields";
import { focusIn } from "./focus";
import { Hint } from "./Hint";
import { DragLine, Lines } from "./Lines";
import { useSchema } from "./queries";
import { SchemaState } from "./SchemaState";
import { SideHead } from "./SideHead";
import { useDrag } from "./useDrag";
import type { Editor } from "./useEditor";
import type { Faults } from "./useTrial";

/** The filter and the scroll position of one side. */
function useSide(side: Side, all: Row[], onEnter: (typed: string, rows: Row[]) => void) {
  const [filter, setFilter] = useState("");
  const [scroll, setScroll] = useState(0);
  const rows = matching(all, filter);
  const head = {
    shown: rows.length,
    total: all.length,
    value: filter,
    onChange: (event: { target: HTMLInputElement }) => setFilter(event.target.value),
    onKeyDown: (event: KeyboardEvent) => {
      if (event.key === "ArrowDown") focusIn(side);
      if (event.key !== "Enter") return;
      event.preventDefault();
      onEnter(filter.trim(), rows);
    },
  };
  return { rows, filter, setFilter, scroll, setScroll, head };
}

/** The source's fields, the destination's, and the lines between them. */
export function Board({ definition: d, editor, faults }: { definition: Definition; editor: Editor; faults: Faults }) {
  const sourceSchema = useSchema(d.sourceTopic, d.envelope, d.eventTypes);
  const destinationSchema = useSchema(d.destinationTopic, d.envelope);
  const [picked, setPicked] = useState<string>();
  const { mappings, added } = editor;
  const sources = useMemo(() => rowsOf("sourceField", sourceSchema.data ?? [], mappings), [sourceSchema.data, mappings]);
  const destinations = useMemo(
    () => rowsOf("destinationField", destinationSchema.data ?? [], mappings, added),
    [destinationSchema.data, mappings, added],
  );
  const left = useSide("sourceField", sources, (typed, rows) => {
    const path = (rows.find((row) => row.path === typed) ?? rows[0])?.path ?? typed;
    if (path) pickSource(path);
  });
  const right = useSide("destinationField", destinations, takeTyped);
  const { drag, handlers } = useDrag(connect);

  function pickSource(path: string) {
    setPicked(path);
    editor.select(sources.find((row) => row.path === path)?.mappings[0]);
    focusIn("newField");
  }
  function release() {
    setPicked(undefined);
    if (picked !== undefined) focusIn("sourceField");
  }
  function connect(source: string, destination: string) {
    editor.connect(source, destination);
    if (!right.rows.some((row) => row.path === destination)) right.setFilter("");
    release();
  }
  function takeTyped(typed: string) {
    if (picked !== undefined) connect(picked, typed || picked);
    else if (typed) editor.addField(typed);
    right.setFilter("");
  }
  function pickDestination({ path, mappings: [index] }: Row) {
    if (picked !== undefined) {
      connect(picked, path);
      return;
    }
    editor.select(index);
    focusIn(index === undefined ? "sourceField" : "panel");
  }

  const shared = { editor, faults };
  return (
    <section className="card board" aria-label="Fields" onKeyDown={(event) => event.key === "Escape" && release()}>
      <div id="sourceField" className="side">
        <SideHead side="Source" topic={d.sourceTopic} placeholder="Filter source fields" {...left.head} />
        <FieldList
          aria-label="Source fields"
          rows={left.rows}
          active={drag?.source ?? picked}
          unknown={sourceSchema.data && "not seen"}
          onPick={(row) => pickSource(row.path)}
          scroll={left.scroll}
          onScroll={left.setScroll}
          {...shared}
          {...handlers}
        >
          <SchemaState
            schema={sourceSchema}
            empty={left.rows.length === 0}
            filtered={left.filter !== ""}
            noMatch="No field matches. Press Enter to use it as a path."
          >
            <Empty title="No fields found yet">
              <p>
                Send an event to this topic and its fields appear here. You can also type a path above, or choose another topic in
                Settings.
              </p>
            </Empty>
          </SchemaState>
        </FieldList>
      </div>
      <Lines left={left} right={right} {...shared} />
      <div id="destinationField" className="side">
        <SideHead side="Destination" topic={d.destinationTopic} placeholder="Filter or add a field" {...right.head}>
          <Button disabled={!right.filter.trim()} onClick={() => takeTyped(right.filter.trim())}>
            Add
          </Button>
        </SideHead>
        <FieldList
          aria-label="Destination fields"
          rows={right.rows}
          active={drag?.over}
          onPick={pickDestination}
          scroll={right.scroll}
          onScroll={right.setScroll}
          {...shared}
        >
          <SchemaState
            schema={destinationSchema}
            empty={right.rows.length === 0}
            filtered={right.filter !== ""}
            noMatch="No field matches. Press Enter to add it."
          >
            <Empty title="The output is empty">
              <p>Drag a source field here, or type a name above.</p>
            </Empty>
          </SchemaState>
        </FieldList>
        {drag && <div className="drop-zone truncate">Drop here to keep the name</div>}
      </div>
      <Hint
        dragging={Boolean(drag)}
        picked={picked}
        onKeep={(source) => connect(source, source)}
        onExclude={(source) => {
          editor.exclude(source);
          release();
        }}
        onCancel={release}
      />
      {drag && <DragLine from={drag.from} to={drag.to} />}
    </section>
  );
}
