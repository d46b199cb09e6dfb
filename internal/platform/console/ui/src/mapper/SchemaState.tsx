import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { ErrorState, Loading } from "../components/States";

interface Props {
  schema: UseQueryResult;
  /** Whether the list has no rows, and whether its filter is why. */
  empty: boolean;
  filtered: boolean;
  noMatch: string;
  children: ReactNode;
}

/** Why a list of fields is short of rows. Its children are for a side that has no fields at all. */
export function SchemaState({ schema, empty, filtered, noMatch, children }: Props) {
  if (schema.error) return <ErrorState what="the topic's fields" error={schema.error} onRetry={() => void schema.refetch()} />;
  if (!empty) return null;
  if (filtered) return <p className="state">{noMatch}</p>;
  return schema.isPending ? <Loading what="the fields" /> : children;
}
