import { useSearchParams } from "react-router";

/** A list's filters and page, and the item that is open. They are kept in the URL, so that a view can be shared. */
export function useListParams<Name extends string>(names: readonly Name[]) {
  const [params, setParams] = useSearchParams();
  function set(changes: Record<string, string>) {
    // The router's own parameters are those of the last render, so they would lose the first of two quick changes.
    const next = new URLSearchParams(/\?(.*)/.exec(location.hash)?.[1]);
    for (const [name, value] of Object.entries(changes)) {
      if (value) next.set(name, value);
      else next.delete(name);
    }
    setParams(next);
  }
  const filters = Object.fromEntries(names.map((name) => [name, params.get(name) ?? ""])) as Record<Name, string>;
  return {
    filters,
    filtered: names.some((name) => filters[name]),
    page: params.get("page") ?? "",
    /** The time of the newest item when the first page was left. */
    until: params.get("until") ?? "",
    opened: params.get("open") ?? "",
    filter: (name: Name, value: string) => set({ [name]: value, page: "", until: "" }),
    clear: () => setParams({}),
    turnTo: (page: number, until = "") => set(page ? { page: String(page), until } : { page: "", until: "" }),
    open: (id: string | number) => set({ open: String(id) }),
    close: () => set({ open: "" }),
  };
}
