import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { Badge } from "../components/Badge";
import { Button } from "../components/Button";
import { Failure } from "../components/Notice";
import { Empty } from "../components/States";
import { Time } from "../components/Time";
import { AlertDialog } from "./AlertDialog";
import { detectors, severities, SeverityBadge, useResolve, type Alert } from "./alerts";
import { anyOf, Choice } from "./Choice";
import { useEventNames } from "./events";
import { Opener, PagedTable, refreshMs, usePage, type Column } from "./PagedTable";
import { useListParams } from "./useListParams";

const views: [string, string][] = [
  ["", "Open"],
  ["resolved", "Resolved"],
  ["all", "All"],
];

function Totals() {
  const { data } = useQuery({
    queryKey: ["alerts", "stats"],
    queryFn: () => api.get<{ total: number; open: number }>("/alerts/stats"),
    refetchInterval: refreshMs,
  });
  return (
    data && (
      <span className="muted push">
        {data.open.toLocaleString()} open, {(data.total - data.open).toLocaleString()} resolved
      </span>
    )
  );
}

export function AlertsPage() {
  const list = useListParams(["show", "severity", "detectorType", "eventType"]);
  const { filter } = list;
  const { show, ...filters } = list.filters;
  const resolved = show === "all" ? "" : String(show === "resolved");
  const query = usePage<Alert>("alerts", "/alerts", { ...filters, resolved, page: list.page });
  const resolve = useResolve();
  const columns: Column<Alert>[] = [
    { title: "Severity", width: 104, cell: (alert) => <SeverityBadge severity={alert.severity} /> },
    {
      title: "Alert",
      cell: (alert) => (
        <>
          <Opener onClick={() => list.open(alert.id)}>{alert.title}</Opener>
          <small className="muted ops-subtitle truncate">{[alert.eventType, alert.source].filter(Boolean).join(" from ")}</small>
        </>
      ),
    },
    { title: "Detector", width: 124, cell: (alert) => detectors[alert.detectorType].label },
    { title: "Count", width: 80, cell: (alert) => alert.occurrences.toLocaleString() },
    { title: "Last seen", width: 210, cell: (alert) => <Time value={alert.lastSeenAt} /> },
    {
      title: "Action",
      width: 116,
      cell: (alert) =>
        alert.resolved ? (
          <Badge tone="good">Resolved</Badge>
        ) : (
          <Button busy={resolve.isPending && resolve.variables === alert.id} onClick={() => resolve.mutate(alert.id)}>
            Resolve
          </Button>
        ),
    },
  ];
  const empty = list.filtered ? (
    <Empty title="No alert matches">
      <p>Choose other filters, or clear them.</p>
    </Empty>
  ) : (
    <Empty title="No open alerts">
      <p>
        Braid learns each event type’s usual volume, fields and values, and reports here when they change. Keep sending events, so
        that it has a baseline.
      </p>
    </Empty>
  );
  return (
    <div className="page">
      <div className="row">
        <h1>Alerts</h1>
        <Totals />
      </div>
      <div className="ops-filters" role="search">
        <Choice label="Show" options={views} value={show} onChange={(v) => filter("show", v)} />
        <Choice label="Severity" options={anyOf(severities)} value={filters.severity} onChange={(v) => filter("severity", v)} />
        <Choice
          label="Detector"
          options={anyOf(detectors)}
          value={filters.detectorType}
          onChange={(v) => filter("detectorType", v)}
        />
        <Choice
          label="Event type"
          options={anyOf(useEventNames("types"))}
          value={filters.eventType}
          onChange={(v) => filter("eventType", v)}
        />
        {list.filtered && <Button onClick={list.clear}>Clear filters</Button>}
      </div>
      <Failure error={resolve.error} />
      <PagedTable what="alerts" query={query} columns={columns} empty={empty} onPage={list.turnTo} />
      {list.opened && <AlertDialog id={list.opened} onClose={list.close} />}
    </div>
  );
}
