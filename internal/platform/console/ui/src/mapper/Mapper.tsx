import type { Draft } from "../pipelines/useDraft";
import { Board } from "./Board";
import { Inspector } from "./Inspector";
import { MappingList } from "./MappingList";
import { PreviewInput } from "./PreviewInput";
import { PreviewOutput } from "./PreviewOutput";
import { useEditor } from "./useEditor";
import { useTrial, type Pasted } from "./useTrial";
import "./board.css";
import "./mapper.css";

export function Mapper({ draft, pasted }: { draft: Draft; pasted: Pasted }) {
  const editor = useEditor(draft);
  const trial = useTrial(draft.definition, pasted);
  const { selected = -1 } = editor;
  const mapping = editor.mappings[selected];
  return (
    <div className="mapper">
      <Board definition={draft.definition} editor={editor} faults={trial.faults} />
      <aside id="mapping-panel" className="card">
        {mapping ? (
          <Inspector editor={editor} index={selected} mapping={mapping} fault={trial.faults.get(selected)} />
        ) : (
          <MappingList editor={editor} faults={trial.faults} />
        )}
      </aside>
      <section className="card preview columns" aria-label="Preview">
        <PreviewInput trial={trial} />
        <PreviewOutput trial={trial} editor={editor} />
      </section>
    </div>
  );
}
