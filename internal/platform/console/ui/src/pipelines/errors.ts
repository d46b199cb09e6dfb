import { ApiError } from "../api/client";

/** What a refusal says of one field of a definition, if it names that field. */
export function errorAt(error: Error | null, field: string): string | undefined {
  if (!(error instanceof ApiError)) return undefined;
  return error.fields?.find((e) => e.location === field)?.message?.replace(`${field}: `, "");
}
