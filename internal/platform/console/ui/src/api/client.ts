import { parseJson, stringifyJson } from "./json";
import { token } from "./token";

export interface Page<T> {
  content: T[];
  totalElements: number;
  totalPages: number;
  number: number;
  size: number;
}

interface Problem {
  detail?: string;
  errors?: { location?: string; message?: string }[];
}

/** A refusal by the server, or with status 0 a failure to reach it. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly fields: Problem["errors"] = [],
  ) {
    super(message);
  }
}

type Query = Record<string, string | number | boolean | string[] | undefined>;

interface Options {
  /** Parameters that are undefined or empty are left out. */
  query?: Query;
  body?: unknown;
  signal?: AbortSignal;
}

function search(query: Query): string {
  const given = Object.entries(query).map(([name, value]) => [name, String(value ?? "")]);
  const text = new URLSearchParams(given.filter(([, value]) => value !== "")).toString();
  return text && `?${text}`;
}

async function refusal(response: Response): Promise<ApiError> {
  const problem = (await response.json().catch(() => ({}))) as Problem;
  return new ApiError(response.status, problem.detail ?? `The server answered ${response.status}.`, problem.errors);
}

async function request<T>(method: string, path: string, { query = {}, body, signal }: Options = {}): Promise<T> {
  const sent = token.get();
  const headers = new Headers(sent ? { Authorization: `Bearer ${sent}` } : {});
  if (body !== undefined) headers.set("Content-Type", "application/json");
  const init = { method, headers, signal, body: body === undefined ? body : stringifyJson(body) };
  const response = await fetch(`/api${path}${search(query)}`, init).catch((error: unknown) => {
    throw signal?.aborted ? error : new ApiError(0, "The server does not answer. Check that braid serve is running.");
  });
  if (!response.ok) {
    const error = await refusal(response);
    const denied = error.status === 401 || (error.status === 403 && error.message.includes("ingest token"));
    if (denied && sent === token.get()) token.ask();
    throw error;
  }
  const text = await response.text();
  return (text ? parseJson(text) : undefined) as T;
}

/** Requests to paths under /api. Numbers keep every digit, both ways. */
export const api = {
  get: <T>(path: string, options?: Options) => request<T>("GET", path, options),
  post: <T>(path: string, options?: Options) => request<T>("POST", path, options),
  put: <T>(path: string, options?: Options) => request<T>("PUT", path, options),
  delete: (path: string) => request<undefined>("DELETE", path),
};

/** A template tag that escapes what it puts into a path. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}
