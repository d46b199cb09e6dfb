import { useQuery } from "@tanstack/react-query";
import { Link, NavLink, Outlet } from "react-router";
import { api, type Page } from "../api/client";
import { Badge } from "../components/Badge";
import logo from "./logo.svg";
import { ServerStatus } from "./ServerStatus";
import { TokenPrompt } from "./TokenPrompt";

function OpenAlerts() {
  const { data } = useQuery({
    queryKey: ["alerts", "open"],
    queryFn: () => api.get<Page<unknown>>("/alerts", { query: { resolved: false, size: 1 } }),
    refetchInterval: 5000,
  });
  return data?.totalElements ? (
    <Badge tone="bad" title="Open alerts">
      {data.totalElements}
    </Badge>
  ) : null;
}

export function Shell() {
  return (
    <div className="shell">
      <header className="topbar">
        <Link to="/pipelines" className="brand">
          <img src={logo} alt="" width={22} height={22} />
          Braid
        </Link>
        <nav className="tabs" aria-label="Main">
          <NavLink to="/pipelines">Pipelines</NavLink>
          <NavLink to="/events">Events</NavLink>
          <NavLink to="/alerts">
            Alerts <OpenAlerts />
          </NavLink>
        </nav>
        <a className="muted push" href="/docs" target="_blank">
          API
        </a>
        <ServerStatus />
      </header>
      <main>
        <Outlet />
      </main>
      <TokenPrompt />
    </div>
  );
}
