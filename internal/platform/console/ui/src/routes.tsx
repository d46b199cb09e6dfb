import { Navigate, type RouteObject } from "react-router";
import { AlertsPage } from "./operations/AlertsPage";
import { EventsPage } from "./operations/EventsPage";
import { PipelinePage } from "./pipelines/PipelinePage";
import { PipelinesPage } from "./pipelines/PipelinesPage";
import { Crashed, NotFound } from "./shell/Lost";
import { Shell } from "./shell/Shell";

const pages: RouteObject[] = [
  { index: true, element: <Navigate to="/pipelines" replace /> },
  { path: "pipelines", element: <PipelinesPage /> },
  { path: "pipelines/:name/:tab?", element: <PipelinePage /> },
  { path: "events", element: <EventsPage /> },
  { path: "alerts", element: <AlertsPage /> },
  { path: "*", element: <NotFound /> },
];

export const routes: RouteObject[] = [{ element: <Shell />, children: [{ errorElement: <Crashed />, children: pages }] }];
