import { api, path } from "../api/client";
import { Empty, Loaded } from "../components/States";
import { LiveView } from "../live/LiveView";
import type { Runtime } from "../live/snapshot";
import { useReadings } from "../live/useReadings";

export function RuntimeTab({ name }: { name: string }) {
  const query = useReadings(name, (signal) => api.get<Runtime>(path`/pipelines/${name}/runtime`, { signal }));
  return (
    <Loaded query={query} what="the runtime">
      {(readings) =>
        readings.now.runners.length > 0 ? (
          <LiveView readings={readings} />
        ) : (
          <div className="card">
            <Empty title="This pipeline is not running">
              <p>
                Deploy a version to see its stages here. If one is deployed, start a server with the <code>runner</code> role.
              </p>
              {Boolean(readings.now.lag) && <p>Records waiting: {readings.now.lag?.toLocaleString()}</p>}
            </Empty>
          </div>
        )
      }
    </Loaded>
  );
}
