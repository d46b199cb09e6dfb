import { useQueryClient } from "@tanstack/react-query";
import { useState, useSyncExternalStore } from "react";
import { token } from "../api/token";
import { Button } from "../components/Button";
import { Dialog } from "../components/Dialog";
import { Field } from "../components/Field";

/** Asks for the token over the page, which keeps its unsaved work. */
export function TokenPrompt() {
  const wanted = useSyncExternalStore(token.subscribe, token.isWanted);
  const [value, setValue] = useState("");
  const queries = useQueryClient();
  if (!wanted) return null;
  return (
    <Dialog title="This server needs a token">
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          token.set(value.trim());
          setValue("");
          void queries.cancelQueries().then(() => queries.invalidateQueries());
        }}
      >
        <Field
          label="Token"
          type="password"
          required
          hint="The server's BRAID_TOKEN. It is kept until you close this tab."
          error={token.get() && !value ? "The server refused that token. Enter its BRAID_TOKEN." : undefined}
          value={value}
          onChange={setValue}
        />
        <div className="row end">
          <Button type="submit" variant="primary">
            Continue
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
