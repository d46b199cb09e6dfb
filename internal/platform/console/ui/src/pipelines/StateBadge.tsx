import { Badge, type Tone } from "../components/Badge";
import type { State, Version } from "./definition";

const looks: Record<State, [Tone, string]> = {
  DRAFT: ["info", "Draft"],
  DEPLOYING: ["warn", "Deploying"],
  ACTIVE: ["good", "Active"],
  PAUSED: ["warn", "Paused"],
  ARCHIVED: ["neutral", "Archived"],
};

export function StateBadge({ of, numbered = true }: { of: Pick<Version, "state" | "version" | "error">; numbered?: boolean }) {
  const [tone, label]: [Tone, string] = of.state === "ARCHIVED" && of.error ? ["bad", "Failed"] : looks[of.state];
  return <Badge tone={tone}>{numbered ? `${label} v${of.version}` : label}</Badge>;
}
