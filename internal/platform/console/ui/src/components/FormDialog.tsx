import type { ReactNode } from "react";
import { Dialog } from "./Dialog";
import { DialogButtons } from "./DialogButtons";
import { Failure } from "./Notice";

interface Props {
  title: string;
  /** The label of the button that submits. */
  action: string;
  busy: boolean;
  error: Error | null;
  onSubmit: () => void;
  onClose: () => void;
  children: ReactNode;
}

export function FormDialog({ title, action, busy, error, onSubmit, onClose, children }: Props) {
  return (
    <Dialog title={title} onClose={busy ? undefined : onClose}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          onSubmit();
        }}
      >
        {children}
        <Failure error={error} />
        <DialogButtons type="submit" busy={busy} onCancel={onClose}>
          {action}
        </DialogButtons>
      </form>
    </Dialog>
  );
}
