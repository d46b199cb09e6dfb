// The page that pipeline/live serves. Its URLs are relative, since it may be mounted anywhere.
import "../styles/tokens.css";
import "../styles/base.css";
import "../styles/components.css";
import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { Loaded } from "../components/States";
import { LiveView } from "./LiveView";
import type { Runtime, Snapshot } from "./snapshot";
import { useReadings } from "./useReadings";

async function read(signal: AbortSignal): Promise<Runtime> {
  const response = await fetch("snapshot.json", { signal }).catch(() => {
    throw new Error("The program does not answer. Check that it is running.");
  });
  if (!response.ok) throw new Error(`The program answered ${response.status}. Check that the handler is still mounted here.`);
  return { runners: [(await response.json()) as Snapshot] };
}

function LivePage() {
  return (
    <main className="page">
      <h1>Live topology</h1>
      <Loaded query={useReadings("", read)} what="the topology">
        {(readings) => <LiveView readings={readings} />}
      </Loaded>
    </main>
  );
}

createRoot(document.getElementById("root") ?? document.body).render(
  <QueryClientProvider client={new QueryClient()}>
    <LivePage />
  </QueryClientProvider>,
);
