export interface History<T> {
  past: T[];
  present: T;
  future: T[];
  /** What the last edit was of. */
  subject?: string;
}

const mostSteps = 200;

export const start = <T>(present: T): History<T> => ({ past: [], present, future: [] });

/** Edits of one subject in a row, such as the keystrokes in an input, make one step. */
export function record<T>(h: History<T>, present: T, subject?: string): History<T> {
  const continues = subject !== undefined && subject === h.subject;
  return { past: continues ? h.past : [...h.past, h.present].slice(-mostSteps), present, future: [], subject };
}

export function undo<T>(h: History<T>): History<T> {
  const present = h.past.at(-1);
  return present === undefined ? h : { past: h.past.slice(0, -1), present, future: [h.present, ...h.future] };
}

export function redo<T>(h: History<T>): History<T> {
  const [present, ...future] = h.future;
  return present === undefined ? h : { past: [...h.past, h.present], present, future };
}
