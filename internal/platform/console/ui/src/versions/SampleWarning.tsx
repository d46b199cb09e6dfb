import { Notice } from "../components/Notice";
import { useTrial } from "../mapper/useTrial";
import type { Definition } from "../pipelines/definition";

/** Warns if a definition would dead-letter some of its source's latest events. */
export function SampleWarning({ definition }: { definition: Definition }) {
  const { failing, payloads, faults } = useTrial(definition);
  const [first] = faults.values();
  if (failing.length === 0) return null;
  return (
    <Notice tone="warn">
      It would dead-letter {failing.length} of the latest {payloads.length} events. {first?.field}: {first?.reason}
    </Notice>
  );
}
