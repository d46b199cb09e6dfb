import { useMemo } from "react";
import { stringifyJson } from "../api/json";

const tokens = /("(?:[^"\\]|\\.)*":?|-?\d[\d.eE+-]*|true|false|null)/;
/** Longer text is not coloured, which would take an element for each token. */
const mostColoured = 50_000;

function kindOf(token: string): string {
  if (token.endsWith(":")) return "json-key";
  return token.startsWith('"') ? "json-string" : "json-literal";
}

function colour(text: string) {
  if (text.length > mostColoured) return text;
  return text.split(tokens).map((part, i) =>
    i % 2 ? (
      <span key={i} className={kindOf(part)}>
        {part}
      </span>
    ) : (
      part
    ),
  );
}

/** A value as indented JSON, with every digit. */
export function Json({ value, label }: { value: unknown; label?: string }) {
  const content = useMemo(() => colour(stringifyJson(value, 2)), [value]);
  return (
    <pre className="json" role="group" aria-label={label} tabIndex={0}>
      {content}
    </pre>
  );
}
