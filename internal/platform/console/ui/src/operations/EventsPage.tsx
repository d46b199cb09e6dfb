import { useState } from "react";
import { stringifyJson } from "../api/json";
import { Button } from "../components/Button";
import { Empty } from "../components/States";
import { Time } from "../components/Time";
import { anyOf, Choice } from "./Choice";
import { EventDialog } from "./EventDialog";
import { StatusBadge, statuses, useEventNames, type StoredEvent } from "./events";
import { Opener, PagedTable, usePage, type Column } from "./PagedTable";
import { exampleEvent, SendDialog } from "./SendDialog";
import { TimeFilter } from "./TimeFilter";
import { useListParams } from "./useListParams";

/** More characters than a cell can show. */
const previewLength = 300;

function Preview({ event }: { event: StoredEvent }) {
  if (event.status === "FAILED") return <span className="error">{event.errorMessage}</span>;
  return <code className="muted">{event.payloadBase64 ? "not JSON" : stringifyJson(event.payload, 0, previewLength)}</code>;
}

export function EventsPage() {
  const list = useListParams(["type", "source", "status", "from", "to"]);
  const { filters, filter } = list;
  const [sending, setSending] = useState(false);
  const [form, setForm] = useState(exampleEvent);
  const [following, setFollowing] = useState(true);
  const query = usePage<StoredEvent>(
    "events",
    "/events",
    { ...filters, to: list.until || filters.to, page: list.page },
    !following || list.page !== "",
  );
  // Later pages leave out the events that arrive meanwhile, which would push earlier pages' events onto them.
  const turnTo = (page: number) => list.turnTo(page, list.page ? list.until : query.data?.content[0]?.timestamp);
  const columns: Column<StoredEvent>[] = [
    { title: "Time", width: 210, cell: (event) => <Time value={event.timestamp} /> },
    { title: "Type", width: 200, cell: (event) => <Opener onClick={() => list.open(event.id)}>{event.type}</Opener> },
    { title: "Source", width: 140, cell: (event) => event.source },
    { title: "Status", width: 120, cell: (event) => <StatusBadge status={event.status} /> },
    { title: "Payload or error", cell: (event) => <Preview event={event} /> },
  ];
  const empty = list.filtered ? (
    <Empty title="No event matches">
      <p>Widen the time range, or clear the filters.</p>
    </Empty>
  ) : (
    <Empty title="No events yet">
      <p>
        Send one with the button above, or with <code>braid events send</code>. For sample traffic, run{" "}
        <code>braid serve --demo</code>.
      </p>
    </Empty>
  );
  return (
    <div className="page">
      <div className="row">
        <h1>Events</h1>
        <label className="row push muted ops-follow">
          <input type="checkbox" checked={following} onChange={(event) => setFollowing(event.target.checked)} />
          Follow new events
        </label>
        <Button variant="primary" onClick={() => setSending(true)}>
          Send an event
        </Button>
      </div>
      <div className="ops-filters" role="search">
        <Choice label="Type" options={anyOf(useEventNames("types"))} value={filters.type} onChange={(v) => filter("type", v)} />
        <Choice
          label="Source"
          options={anyOf(useEventNames("sources"))}
          value={filters.source}
          onChange={(v) => filter("source", v)}
        />
        <Choice label="Status" options={anyOf(statuses)} value={filters.status} onChange={(v) => filter("status", v)} />
        <TimeFilter label="From" value={filters.from} onChange={(v) => filter("from", v)} />
        <TimeFilter label="To" end value={filters.to} onChange={(v) => filter("to", v)} />
        {list.filtered && <Button onClick={list.clear}>Clear filters</Button>}
      </div>
      <PagedTable what="events" query={query} columns={columns} empty={empty} onPage={turnTo} />
      {list.opened && <EventDialog id={list.opened} onClose={list.close} />}
      {sending && (
        <SendDialog
          form={form}
          onChange={setForm}
          onClose={() => setSending(false)}
          onSent={(id) => {
            setSending(false);
            list.open(id);
          }}
        />
      )}
    </div>
  );
}
