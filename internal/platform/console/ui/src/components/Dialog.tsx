import { useId, useLayoutEffect, useRef, type ReactNode } from "react";

interface Props {
  title: string;
  /** Without it, the dialog cannot be dismissed. */
  onClose?: () => void;
  wide?: boolean;
  children: ReactNode;
}

/** A modal dialog, open while it is rendered. Its first control takes the focus, which goes back when it closes. */
export function Dialog({ title, onClose, wide = false, children }: Props) {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={ref}
      className={wide ? "dialog wide" : "dialog"}
      aria-labelledby={id}
      closedby={onClose ? "closerequest" : "none"}
      onCancel={(event) => {
        event.preventDefault();
        onClose?.();
      }}
    >
      <h2 id={id}>{title}</h2>
      <div className="stack">{children}</div>
      {onClose && (
        <button type="button" className="button quiet dialog-close" aria-label="Close" onClick={onClose}>
          ✕
        </button>
      )}
    </dialog>
  );
}
