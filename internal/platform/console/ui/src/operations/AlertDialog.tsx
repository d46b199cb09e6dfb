import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { api, path } from "../api/client";
import { Button } from "../components/Button";
import { Dialog } from "../components/Dialog";
import { Failure, Notice } from "../components/Notice";
import { Loaded } from "../components/States";
import { Time } from "../components/Time";
import { detectors, SeverityBadge, useResolve, type Alert } from "./alerts";
import { Content } from "./Content";
import { EventLink } from "./events";
import { Facts } from "./Facts";
import { refreshMs } from "./PagedTable";

export function AlertDialog({ id, onClose }: { id: string; onClose: () => void }) {
  const query = useQuery({
    queryKey: ["alerts", "one", id],
    queryFn: () => api.get<Alert>(path`/alerts/${id}`),
    refetchInterval: refreshMs, // An explanation comes after its alert.
  });
  const resolve = useResolve();
  return (
    <Dialog title={query.data?.title ?? "Alert"} wide onClose={onClose}>
      <Loaded query={query} what="the alert">
        {(alert) => (
          <>
            <p className="ops-text">{alert.description}</p>
            {alert.explanation && (
              <>
                <h3>Explanation, by a language model</h3>
                <Notice>{alert.explanation}</Notice>
              </>
            )}
            <Facts
              of={{
                Severity: <SeverityBadge severity={alert.severity} />,
                Detector: detectors[alert.detectorType].label,
                "Event type": <Link to={`/events?type=${encodeURIComponent(alert.eventType)}`}>{alert.eventType}</Link>,
                Source: alert.source,
                Field: alert.field && <code>{alert.field}</code>,
                Event: alert.eventId && <EventLink id={alert.eventId} />,
                Occurrences: alert.occurrences.toLocaleString(),
                "First seen": <Time value={alert.detectedAt} />,
                "Last seen": <Time value={alert.lastSeenAt} />,
                Resolved: alert.resolvedAt && <Time value={alert.resolvedAt} />,
              }}
            />
            {alert.details && <Content title="Details" value={alert.details} />}
            <Failure error={resolve.error} />
            {!alert.resolved && (
              <div className="row end">
                <Button
                  variant="primary"
                  busy={resolve.isPending}
                  onClick={() => resolve.mutate(alert.id, { onSuccess: onClose })}
                >
                  Resolve
                </Button>
              </div>
            )}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
