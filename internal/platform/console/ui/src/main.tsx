import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/components.css";
import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { createHashRouter, RouterProvider } from "react-router";
import { routes } from "./routes";

// A server on this machine answers also when the browser is offline.
// Structural sharing copies objects, which would lose the order of a payload's keys, and one named __proto__.
const queries = new QueryClient({
  defaultOptions: {
    queries: { retry: false, structuralSharing: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});
const router = createHashRouter(routes);

createRoot(document.getElementById("root") ?? document.body).render(
  <StrictMode>
    <QueryClientProvider client={queries}>
      <RouterProvider router={router} />
    </QueryClientProvider>
  </StrictMode>,
);
