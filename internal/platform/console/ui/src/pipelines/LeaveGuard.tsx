import { useEffect } from "react";
import { matchPath, useBlocker } from "react-router";
import { Confirm } from "../components/Confirm";

/** The state of a navigation that needs no confirmation. */
export const discarding = "discarding";

/** While it is rendered, leaving the pipeline or the console needs a confirmation. */
export function LeaveGuard({ name }: { name: string }) {
  const blocker = useBlocker(
    ({ nextLocation: next, historyAction }) =>
      matchPath("/pipelines/:name/:tab?", next.pathname)?.params.name !== name &&
      !(next.state === discarding && (historyAction as string) === "PUSH"),
  );
  useEffect(() => {
    const warn = (event: Event) => event.preventDefault();
    window.addEventListener("beforeunload", warn);
    return () => window.removeEventListener("beforeunload", warn);
  }, []);
  if (blocker.state !== "blocked") return null;
  return (
    <Confirm
      title="Leave without saving?"
      action="Discard and leave"
      danger
      onConfirm={() => blocker.proceed()}
      onClose={() => blocker.reset()}
    >
      <p>Your changes to {name} are not saved.</p>
    </Confirm>
  );
}
