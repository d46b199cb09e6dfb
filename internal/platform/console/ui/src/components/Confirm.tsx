import type { ReactNode } from "react";
import { Dialog } from "./Dialog";
import { DialogButtons } from "./DialogButtons";
import { Failure } from "./Notice";

interface Props {
  title: string;
  /** The label of the button that goes ahead. */
  action: string;
  danger?: boolean;
  wide?: boolean;
  busy?: boolean;
  error?: Error | null;
  onConfirm: () => void;
  onClose: () => void;
  children: ReactNode;
}

export function Confirm({ title, action, danger, wide, busy, error = null, onConfirm, onClose, children }: Props) {
  return (
    <Dialog title={title} wide={wide} onClose={busy ? undefined : onClose}>
      {children}
      <Failure error={error} />
      <DialogButtons variant={danger ? "danger" : "primary"} busy={busy} onClick={onConfirm} onCancel={onClose}>
        {action}
      </DialogButtons>
    </Dialog>
  );
}
