import { Button } from "../components/Button";
import { Empty } from "../components/States";
import { endsOf, optionsOf } from "../pipelines/definition";
import { focusIn, walk } from "./focus";
import type { Editor } from "./useEditor";
import type { Faults } from "./useTrial";

/** All mappings in the order of the output: also those that have no line. */
export function MappingList({ editor, faults }: { editor: Editor; faults: Faults }) {
  const opening = (action: () => void) => () => {
    action();
    focusIn("panel");
  };
  return (
    <div className="panel">
      <div className="panel-head row">
        <h3>Mappings</h3>
        <span className="muted">{editor.mappings.length}</span>
        <span className="push" />
        <Button onClick={opening(editor.addConstant)}>Add constant</Button>
      </div>
      <div className="mapping-list" role="group" aria-label="Mappings" onKeyDown={walk}>
        {editor.mappings.map((m, index) => (
          <button
            key={index}
            type="button"
            tabIndex={index === 0 ? 0 : -1}
            title={endsOf(m)}
            onClick={opening(() => editor.select(index))}
          >
            <span className="mono truncate">{endsOf(m)}</span>
            <small className={faults.has(index) ? "error" : "muted truncate"}>{faults.get(index)?.reason ?? optionsOf(m)}</small>
          </button>
        ))}
        {editor.mappings.length === 0 && (
          <Empty title="No mappings yet">
            <p>Only the fields that you connect reach the output.</p>
          </Empty>
        )}
      </div>
    </div>
  );
}
