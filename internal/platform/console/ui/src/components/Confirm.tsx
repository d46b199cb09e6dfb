import type { ReactNode } from "react";
import { Button } from "./Button";
import { Dialog } from "./Dialog";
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
    <Dialog title={title} wide={wide} onClose={onClose}>
      {children}
      <Failure error={error} />
      <div className="row end">
        <Button onClick={onClose}>Cancel</Button>
        <Button variant={danger ? "danger" : "primary"} busy={busy} onClick={onConfirm}>
          {action}
        </Button>
      </div>
    </Dialog>
  );
}
