import type { QueryFunctionContext } from "@tanstack/react-query";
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
  /** Parameters that are undefined or empty are left out. One that is a list is repeated. */
  query?: Query;
  body?: unknown;
  /** The entity tag that the subject must still have. */
  ifMatch?: string;
  signal?: AbortSignal;
  /** The server may take any time to answer. */
  lengthy?: boolean;
  /** An earlier result, which is returned in place of an equal one. */
  known?: unknown;
}

/** How long the server may take to begin an answer. */
const patienceSeconds = 30;

/** The text that each result was read from. */
const texts = new WeakMap<object, string>();

function search(query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => [value ?? ""].flat().map((one) => [name, String(one)]));
  const text = new URLSearchParams(given.filter(([, value]) => value !== "")).toString();
  return text && `?${text}`;
}

function refusal(status: number, text: string): ApiError {
  let problem: Problem = {};
  try {
    problem = { ...(JSON.parse(text) as Problem) };
  } catch {
    // A proxy answers in its own way.
  }
  const { detail = `The server answered ${status}.`, errors = [] } = problem;
  const causes = errors
    .filter(({ message = "" }) => !detail.includes(message))
    .map(({ location, message }) => [location?.replace(/^(query|path|body)\./, ""), message].filter(Boolean).join(": "));
  return new ApiError(status, causes.length > 0 ? `${detail} (${causes.join("; ")})` : detail, errors);
}

async function exchange(url: string, init: RequestInit, { signal, lengthy }: Options) {
  const late = new AbortController();
  const timer = lengthy ? undefined : setTimeout(() => late.abort(), patienceSeconds * 1000);
  try {
    const signals = signal ? [signal, late.signal] : [late.signal];
    const response = await fetch(url, { ...init, signal: AbortSignal.any(signals) }).finally(() => clearTimeout(timer));
    return { response, text: await response.text() };
  } catch (error) {
    if (signal?.aborted) throw error;
    const what = late.signal.aborted ? `has not answered in ${patienceSeconds} s` : "does not answer";
    throw new ApiError(0, `The server ${what}. Check that braid serve is running.`);
  }
}

async function request<T>(method: string, path: string, options: Options = {}): Promise<T> {
  const { query = {}, body, known, ifMatch } = options;
  const sent = token.get();
  // A header is bytes, and the server compares those of UTF-8.
  const headers = new Headers(sent ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(sent))}` } : {});
  if (body !== undefined) headers.set("Content-Type", "application/json");
  if (ifMatch) headers.set("If-Match", ifMatch);
  const init = { method, headers, body: body === undefined ? body : stringifyJson(body) };
  const { response, text } = await exchange(`/api${path}${search(query)}`, init, options);
  if (!response.ok) {
    const error = refusal(response.status, text);
    const denied = error.status === 401 || (error.status === 403 && error.message.includes("ingest token"));
    if (denied && sent === token.get()) token.ask();
    throw error;
  }
  if (known instanceof Object && texts.get(known) === text) return known as T;
  const result = text ? parseJson(text) : undefined;
  if (result instanceof Object) texts.set(result, text);
  return result as T;
}

/** Requests to paths under /api. Numbers keep every digit, both ways. */
export const api = {
  get: <T>(path: string, options?: Options) => request<T>("GET", path, options),
  post: <T>(path: string, options?: Options) => request<T>("POST", path, options),
  put: <T>(path: string, options?: Options) => request<T>("PUT", path, options),
  delete: (path: string) => request<undefined>("DELETE", path),
};

/** The function of a query that is repeated. An answer that has not changed is neither parsed nor rendered again. */
export function polling<T>(path: string, query?: Query) {
  return ({ client, queryKey, signal }: QueryFunctionContext) =>
    api.get<T>(path, { query, signal, known: client.getQueryData(queryKey) });
}

/** A template tag that escapes what it puts into a path. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}
