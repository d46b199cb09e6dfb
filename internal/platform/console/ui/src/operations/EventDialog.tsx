import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { path, polling, type Page } from "../api/client";
import { Dialog } from "../components/Dialog";
import { Empty, Loaded } from "../components/States";
import { Time } from "../components/Time";
import { Content } from "./Content";
import { StatusBadge, type Outcome, type StoredEvent } from "./events";
import { Facts } from "./Facts";

function Outcomes({ outcomes }: { outcomes: Outcome[] }) {
  if (outcomes.length === 0) {
    return (
      <p className="muted">
        No pipeline has taken this event. <Link to="/pipelines">Deploy one</Link> that reads its topic and its type.
      </p>
    );
  }
  return (
    <ul className="ops-outcomes" aria-label="Outcomes">
      {outcomes.map(({ pipeline, version, status, errorMessage, processedAt }) => (
        <li key={pipeline}>
          <div className="row wrap">
            <StatusBadge status={status} />
            <Link to={path`/pipelines/${pipeline}/${status === "FAILED" ? "dead-letters" : "runtime"}`}>{pipeline}</Link>
            <span className="muted">
              version {version}, <Time value={processedAt} />
            </span>
          </div>
          {errorMessage && <p className="error">{errorMessage}</p>}
        </li>
      ))}
    </ul>
  );
}

export function EventDialog({ id, onClose }: { id: string; onClose: () => void }) {
  const query = useQuery({
    queryKey: ["events", "one", id],
    // A path cannot hold every ID.
    queryFn: polling<Page<StoredEvent>>("/events", { id }),
    refetchInterval: 1000,
  });
  return (
    <Dialog title="Event" wide onClose={onClose}>
      <Loaded query={query} what="the event">
        {({ content: [event] }) =>
          event ? (
            <>
              <Facts
                of={{
                  ID: <code>{event.id}</code>,
                  Type: event.type,
                  Source: event.source,
                  Time: <Time value={event.timestamp} />,
                  Status: <StatusBadge status={event.status} />,
                }}
              />
              <h3>Outcomes</h3>
              <Outcomes outcomes={event.outcomes} />
              <Content title="Payload" value={event.payload} base64={event.payloadBase64} />
              {event.metadata !== undefined && <Content title="Metadata" value={event.metadata} />}
            </>
          ) : (
            <Empty title="This event is not in the archive">
              <p>A new event appears here in a moment. For an older one, check the ID and the server’s retention.</p>
            </Empty>
          )
        }
      </Loaded>
    </Dialog>
  );
}
