import { useMutation, useQueryClient } from "@tanstack/react-query";
import { useState } from "react";
import { api, path } from "../api/client";
import { Badge } from "../components/Badge";
import { Button } from "../components/Button";
import { Confirm } from "../components/Confirm";
import { Failure, Notice } from "../components/Notice";
import { Empty } from "../components/States";
import { Time } from "../components/Time";
import { Choice } from "./Choice";
import { LetterDialog, type Letter } from "./LetterDialog";
import { Opener, PagedTable, usePage, type Column } from "./PagedTable";
import { useListParams } from "./useListParams";

const views: [string, string][] = [
  ["", "Waiting"],
  ["replayed", "Replayed"],
  ["all", "All"],
];

export function DeadLettersTab({ name }: { name: string }) {
  const letters = path`/pipelines/${name}/dead-letters`;
  const list = useListParams(["show"]);
  const { show } = list.filters;
  const query = usePage<Letter>("letters", letters, {
    replayed: show === "all" ? "" : String(show === "replayed"),
    page: list.page,
  });
  const [ticked, setTicked] = useState<number[]>([]);
  const [dialog, setDialog] = useState<Letter | "all">();
  const queries = useQueryClient();
  const replay = useMutation({
    mutationFn: (ids?: number[]) => api.post<{ replayed: number }>(`${letters}/replay`, { body: ids && { ids }, lengthy: true }),
    onSuccess: () => {
      setTicked([]);
      setDialog(undefined);
    },
    onSettled: () => queries.invalidateQueries({ queryKey: ["letters"] }),
  });
  const open = (what: typeof dialog) => {
    replay.reset();
    setDialog(what);
  };
  const shown = query.data?.content.map((letter) => letter.id) ?? [];
  // A letter that is out of sight is never replayed as a selected one.
  const selected = shown.filter((id) => ticked.includes(id));
  const tick = (label: string, ids: number[]) => (
    <input
      type="checkbox"
      aria-label={label}
      checked={ids.every((id) => ticked.includes(id))}
      onChange={({ target }) => setTicked(target.checked ? [...selected, ...ids] : selected.filter((id) => !ids.includes(id)))}
    />
  );
  const columns: Column<Letter>[] = [
    { title: tick("Select this page", shown), width: 44, cell: ({ id }) => tick(`Select letter ${id}`, [id]) },
    { title: "Failed", width: 210, cell: (letter) => <Time value={letter.failedAt} /> },
    { title: "Error", cell: (letter) => <Opener onClick={() => open(letter)}>{letter.error || "No error was recorded"}</Opener> },
    { title: "Origin", width: 240, cell: (letter) => <code className="muted">{letter.origin}</code> },
    { title: "Version", width: 80, cell: (letter) => letter.version },
    {
      title: "State",
      width: 110,
      cell: (letter) => (letter.replayedAt ? <Badge>Replayed</Badge> : <Badge tone="warn">Waiting</Badge>),
    },
  ];
  const empty = (
    <Empty title={show === "replayed" ? "No letter has been replayed" : "No dead letters are waiting"}>
      <p>A record that this pipeline cannot map or write is kept here. Deploy a fix, and then replay it.</p>
    </Empty>
  );
  const progress = { busy: replay.isPending, error: replay.error, onClose: () => open(undefined) };
  return (
    <div className="stack">
      <div className="ops-filters">
        <Choice label="Show" options={views} value={show} onChange={(value) => list.filter("show", value)} />
        <div className="row push">
          <Button disabled={selected.length === 0} busy={replay.isPending} onClick={() => replay.mutate(selected)}>
            Replay selected{selected.length > 0 && ` (${selected.length})`}
          </Button>
          <Button variant="primary" disabled={show === "replayed" || !query.data?.totalElements} onClick={() => open("all")}>
            Replay all waiting
          </Button>
        </div>
      </div>
      {!dialog && <Failure error={replay.error} />}
      {replay.data && (
        <Notice tone="good">
          Replayed {replay.data.replayed.toLocaleString()}. A record that fails again comes back as a new letter.
        </Notice>
      )}
      <PagedTable what="dead letters" query={query} columns={columns} empty={empty} onPage={list.turnTo} />
      {dialog === "all" ? (
        <Confirm title="Replay all waiting letters?" action="Replay" onConfirm={() => replay.mutate(undefined)} {...progress}>
          <p>Every letter that has not been replayed runs through the deployed version, so deploy your fix first.</p>
        </Confirm>
      ) : (
        dialog && <LetterDialog letter={dialog} onReplay={() => replay.mutate([dialog.id])} {...progress} />
      )}
    </div>
  );
}
