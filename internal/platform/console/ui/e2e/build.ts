import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** The root of the Go module. */
export const root = join(import.meta.dirname, "../../../../..");

/** Builds braid, with the console that is in dist, unless BRAID_BINARY names one. */
export default function build() {
  if (process.env.BRAID_BINARY) return undefined;
  const dir = mkdtempSync(join(tmpdir(), "braid-console-"));
  process.env.BRAID_BINARY = join(dir, "braid");
  execFileSync("go", ["build", "-o", process.env.BRAID_BINARY, "./cmd/braid"], { cwd: root, stdio: "inherit" });
  return () => rmSync(dir, { recursive: true, force: true });
}
