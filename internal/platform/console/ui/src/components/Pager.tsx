import type { Page } from "../api/client";
import { Button } from "./Button";

export function Pager({ page, onPage }: { page: Page<unknown>; onPage: (number: number) => void }) {
  const first = page.number * page.size;
  return (
    <nav className="row end" aria-label="Pages">
      <span className="muted">
        {page.content.length > 0 && `${(first + 1).toLocaleString()}–${(first + page.content.length).toLocaleString()} of `}
        {page.totalElements.toLocaleString()}
      </span>
      <Button disabled={page.number === 0} onClick={() => onPage(page.number - 1)}>
        Previous
      </Button>
      <Button disabled={page.number + 1 >= page.totalPages} onClick={() => onPage(page.number + 1)}>
        Next
      </Button>
    </nav>
  );
}
