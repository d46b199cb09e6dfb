import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface ServerOptions {
  args?: string[];
  token?: string;
}

export interface Server {
  url: string;
  /** Makes a request and returns the answer's text. A body that is a string is sent as it is. */
  call: (method: string, path: string, body?: unknown) => Promise<string>;
  /** Sends an event for each payload. A string is JSON text. */
  send: (type: string, ...payloads: (object | string)[]) => Promise<void>;
  stop: () => Promise<void>;
}

const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));

/** Starts braid serve with no data, on free ports. */
export async function startServer({ args = [], token = "" }: ServerOptions): Promise<Server> {
  const data = mkdtempSync(join(tmpdir(), "braid-data-"));
  const child = spawn(
    process.env.BRAID_BINARY ?? "braid",
    ["serve", "--data", data, "--listen", "127.0.0.1:0", "--kafka-listen", "127.0.0.1:0", ...args],
    { env: { PATH: process.env.PATH, BRAID_TOKEN: token } },
  );
  const exited = once(child, "exit");
  const url = await new Promise<string>((resolve, reject) => {
    let log = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk: Buffer) => {
        log += chunk.toString();
        const address = /http:\/\/127\.0\.0\.1:\d+(?=\D)/.exec(log);
        if (address) resolve(address[0]);
      });
    }
    exited.then(() => reject(new Error(`braid serve has ended:\n${log}`)), reject);
  });
  const call: Server["call"] = async (method, path, body) => {
    const headers = { "Content-Type": "application/json", Authorization: `Bearer ${Buffer.from(token).toString("latin1")}` };
    const response = await fetch(url + path, { method, headers, body: body === undefined ? body : asText(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
    return text;
  };
  return {
    url,
    call,
    async send(type, ...payloads) {
      const events = payloads.map((payload) => `{"type":${JSON.stringify(type)},"source":"shop","payload":${asText(payload)}}`);
      await call("POST", "/api/events/batch", `[${events.join()}]`);
    },
    async stop() {
      child.kill("SIGKILL");
      await exited;
      rmSync(data, { recursive: true, force: true });
    },
  };
}
