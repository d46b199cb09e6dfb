import { Button } from "../components/Button";

interface Props {
  /** The source field that waits for a destination. */
  picked?: string;
  dragging: boolean;
  onKeep: (source: string) => void;
  onExclude: (source: string) => void;
  onCancel: () => void;
}

/** The foot of the board, which says what to do next. */
export function Hint({ picked, dragging, onKeep, onExclude, onCancel }: Props) {
  if (dragging) return <div className="hint row muted">Drop it on a destination field. The wheel scrolls the list.</div>;
  return (
    <div className={picked === undefined ? "hint row muted" : "hint row tone-info"} aria-live="polite">
      {picked === undefined ? (
        <span className="truncate">
          Drag a source field to a destination, or click one and then the other. Click a line to edit it. Keys: arrows, Enter,
          Delete.
        </span>
      ) : (
        <>
          <code className="truncate">{picked}</code>
          <span>goes where? Pick a field, or type a new name.</span>
          <span className="push" />
          <Button onClick={() => onKeep(picked)}>Keep the name</Button>
          <Button onClick={() => onExclude(picked)}>Exclude</Button>
          <Button variant="quiet" onClick={onCancel}>
            Cancel
          </Button>
        </>
      )}
    </div>
  );
}
