import { Link, useRouteError } from "react-router";
import { Empty } from "../components/States";

export function NotFound() {
  return (
    <Empty title="There is no such page">
      <Link to="/pipelines">Go to the pipelines</Link>
    </Empty>
  );
}

export function Crashed() {
  const error = useRouteError();
  return (
    <Empty title="This page has failed">
      <p>{error instanceof Error && error.message}</p>
      <p>Reload it to try again.</p>
    </Empty>
  );
}
