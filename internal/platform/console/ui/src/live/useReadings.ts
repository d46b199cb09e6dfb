import { useQuery } from "@tanstack/react-query";
import { withReading, type Readings } from "./figures";
import type { Runtime } from "./snapshot";

/** Reads a pipeline's runtime every second, while the page is visible. */
export function useReadings(name: string, read: (signal: AbortSignal) => Promise<Runtime>) {
  return useQuery({
    queryKey: ["runtime", name],
    queryFn: async ({ client, queryKey, signal }) => withReading(client.getQueryData<Readings>(queryKey), await read(signal)),
    refetchInterval: 1000,
    networkMode: "always",
    retry: false,
    gcTime: 0,
  });
}
