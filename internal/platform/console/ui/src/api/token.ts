const key = "braid.token";
const listeners = new Set<() => void>();
let wanted = false;

function setWanted(value: boolean) {
  wanted = value;
  for (const listener of listeners) listener();
}

/** The server's token, which is kept until the tab is closed, and whether the server has asked for another. */
export const token = {
  get: () => sessionStorage.getItem(key) ?? "",
  set: (value: string) => {
    sessionStorage.setItem(key, value);
    setWanted(false);
  },
  ask: () => setWanted(true),
  isWanted: () => wanted,
  subscribe: (listener: () => void) => {
    listeners.add(listener);
    return () => void listeners.delete(listener);
  },
};
