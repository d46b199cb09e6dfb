import { NavLink, useParams } from "react-router";
import { DeadLettersTab } from "../operations/DeadLettersTab";
import { RuntimeTab } from "../operations/RuntimeTab";

export function PipelinePage() {
  const { name = "", tab } = useParams();
  return (
    <div className="page">
      <h1>{name}</h1>
      <nav className="tabs" aria-label="Pipeline">
        <NavLink to={`/pipelines/${name}/runtime`}>Runtime</NavLink>
        <NavLink to={`/pipelines/${name}/dead-letters`}>Dead letters</NavLink>
      </nav>
      {tab === "runtime" && <RuntimeTab name={name} />}
      {tab === "dead-letters" && <DeadLettersTab name={name} />}
    </div>
  );
}
