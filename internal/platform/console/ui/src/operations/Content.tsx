import type { JsonValue } from "../api/json";
import { Json } from "../components/Json";

/** A titled value, or the bytes of one that is not JSON. */
export function Content({ title, value, base64 }: { title: string; value?: JsonValue; base64?: string }) {
  return (
    <>
      <h3>
        {title}
        {base64 && <span className="muted"> (not JSON, so in Base64)</span>}
      </h3>
      <Json label={title} value={base64 ?? value} />
    </>
  );
}
