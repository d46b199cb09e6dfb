import "./operations.css";
import { keepPreviousData, useQuery, type UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { polling, type Page } from "../api/client";
import { Button } from "../components/Button";
import { Pager } from "../components/Pager";
import { Empty, Loaded } from "../components/States";

const pageSize = 25;
export const refreshMs = 3000;

/** Reads a page of a list, again and again unless it is held. */
export function usePage<T>(key: string, path: string, query: Record<string, string>, held = false) {
  return useQuery({
    queryKey: [key, path, query],
    queryFn: polling<Page<T>>(path, { ...query, size: pageSize }),
    placeholderData: keepPreviousData,
    refetchInterval: !held && refreshMs,
    refetchOnWindowFocus: !held,
  });
}

export interface Column<T> {
  title: ReactNode;
  /** In pixels. The columns without one share the rest. */
  width?: number;
  cell: (item: T) => ReactNode;
}

interface Props<T> {
  what: string;
  query: UseQueryResult<Page<T>>;
  columns: Column<T>[];
  empty: ReactNode;
  onPage: (number: number) => void;
}

export function PagedTable<T extends { id: string | number }>({ what, query, columns, empty, onPage }: Props<T>) {
  return (
    <Loaded query={query} what={what}>
      {(page) =>
        page.content.length === 0 ? (
          <div className="card">
            {page.totalElements === 0 ? (
              empty
            ) : (
              <Empty title="The list ends before this page">
                <Button onClick={() => onPage(0)}>Go to the first page</Button>
              </Empty>
            )}
          </div>
        ) : (
          <>
            <div className="card">
              <table className="ops-table" aria-label={what} aria-busy={query.isPlaceholderData}>
                <thead>
                  <tr>
                    {columns.map(({ title, width }, i) => (
                      <th key={i} style={{ width }}>
                        {title}
                      </th>
                    ))}
                  </tr>
                </thead>
                <tbody>
                  {page.content.map((item) => (
                    <tr key={item.id}>
                      {columns.map(({ cell }, i) => (
                        <td key={i}>{cell(item)}</td>
                      ))}
                    </tr>
                  ))}
                </tbody>
              </table>
            </div>
            <div className="ops-pager">
              <Pager page={page} onPage={onPage} />
            </div>
          </>
        )
      }
    </Loaded>
  );
}

/** The text of a cell, as the button that opens its row. */
export function Opener({ onClick, children }: { onClick: () => void; children: string }) {
  return (
    <button type="button" className="ops-opener truncate" title={children} onClick={onClick}>
      {children}
    </button>
  );
}
