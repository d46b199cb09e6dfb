import type { ComponentProps } from "react";
import { Button } from "./Button";

/** Cancel, and the button that goes ahead. A request that is under way cannot be cancelled. */
export function DialogButtons({ onCancel, ...action }: ComponentProps<typeof Button> & { onCancel: () => void }) {
  return (
    <div className="row end">
      <Button disabled={action.busy} onClick={onCancel}>
        Cancel
      </Button>
      <Button variant="primary" {...action} />
    </div>
  );
}
