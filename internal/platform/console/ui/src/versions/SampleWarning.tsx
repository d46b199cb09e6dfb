import { Notice } from "../components/Notice";
import { usePasted, useTrial } from "../mapper/useTrial";
import type { Definition } from "../pipelines/definition";

/** Warns if a definition would dead-letter some of its source's latest events. */
export function SampleWarning({ definition }: { definition: Definition }) {
  const { failing, payloads, faults, samples, preview } = useTrial(definition, usePasted());
  const error = samples.error ?? preview.error;
  if (error) return <Notice tone="warn">It could not be tried on the latest events. {error.message}</Notice>;
  const [first] = faults.values();
  if (failing.length === 0) return null;
  return (
    <Notice tone="warn">
      It would dead-letter {failing.length} of the latest {payloads.length} events. {first?.field}: {first?.reason}
    </Notice>
  );
}
