import type { KeyboardEvent } from "react";

/** The parts of the mapper that take the focus, each with what to try in turn. */
const parts = {
  sourceField: ['#sourceField [tabindex="0"]', "#sourceField input"],
  destinationField: ['#destinationField [tabindex="0"]', "#destinationField input"],
  newField: ["#destinationField input"],
  panel: ["#mapping-panel select", '#mapping-panel [tabindex="0"]', "#mapping-panel button"],
};

/** Moves the focus to a part, once React has rendered what the current event changes. */
export function focusIn(part: keyof typeof parts) {
  queueMicrotask(() => {
    parts[part]
      .map((selector) => document.querySelector<HTMLElement>(selector))
      .find(Boolean)
      ?.focus();
  });
}

const steps: Partial<Record<string, number>> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  Home: -Infinity,
  End: Infinity,
};

/** Takes an arrow, page, Home or End key, and gives the item that it leads to. */
export function stepFrom<T>(event: KeyboardEvent, items: T[], at: number): T | undefined {
  const step = steps[event.key];
  if (step === undefined || event.altKey) return undefined;
  event.preventDefault();
  return items[Math.max(0, Math.min(items.length - 1, at + step))];
}

/** Moves the focus among the buttons of a list. */
export function walk(event: KeyboardEvent<HTMLElement>) {
  const buttons = [...event.currentTarget.querySelectorAll("button")];
  const at = buttons.findIndex((button) => button === event.target);
  stepFrom(event, buttons, at)?.focus();
}
