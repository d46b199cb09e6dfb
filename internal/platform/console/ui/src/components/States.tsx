import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Button } from "./Button";
import { Notice } from "./Notice";

/** Its children say what to do next. */
export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="state">
      <h3>{title}</h3>
      {children}
    </div>
  );
}

export function Loading({ what }: { what: string }) {
  return (
    <div className="state" role="status">
      <span className="spinner" />
      Loading {what}…
    </div>
  );
}

export function ErrorState({ what, error, onRetry }: { what: string; error: Error; onRetry: () => void }) {
  return (
    <div className="state" role="alert">
      <h3>Could not load {what}</h3>
      <p>{error.message}</p>
      <Button onClick={onRetry}>Try again</Button>
    </div>
  );
}

/** Renders a query's data, or why there is none. Data stays on the page when a refresh fails. */
export function Loaded<T>({
  query,
  what,
  children,
}: {
  query: UseQueryResult<T>;
  what: string;
  children: (data: T) => ReactNode;
}) {
  if (query.data === undefined) {
    return query.error ? (
      <ErrorState what={what} error={query.error} onRetry={() => void query.refetch()} />
    ) : (
      <Loading what={what} />
    );
  }
  return (
    <>
      {query.error && <Notice tone="warn">This may be out of date. {query.error.message}</Notice>}
      {children(query.data)}
    </>
  );
}
