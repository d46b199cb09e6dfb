import { expect, test } from "vitest";
import { oldestUnsettled, stageFigures, withReading } from "./figures";
import { box, layOut } from "./layout";
import { counterNames, type Counters, type Runner } from "./snapshot";

const zero = Object.fromEntries(counterNames.map((name) => [name, 0])) as Counters;

function runner(id: string, second: number, received: number, version = 1): Runner {
  return {
    id,
    version,
    nodes: [{ name: "read", kind: "source" }],
    edges: [],
    health: { ready: true, live: true, paused: false, oldest: { origin: id, ageNanos: received, stage: "read", state: "" } },
    stats: [{ ...zero, name: "read", received }],
    takenAt: new Date(second * 1000).toISOString(),
  };
}

function after(first: Runner[], ...rest: Runner[][]) {
  return stageFigures(
    rest.reduce((old, runners) => withReading(old, { runners }), withReading(undefined, { runners: first })),
  )[0];
}

test("counters and rates are summed over runners, each by its own clock", () => {
  const figures = after(
    [runner("a", 0, 0), runner("b", 100, 50)],
    [runner("a", 2, 20), runner("b", 101, 55), runner("c", 7, 900)],
  );
  expect(figures).toMatchObject({ received: 975, rate: 15 });
});

test("a rate needs two reports, and does not reach across a restart or a deploy", () => {
  expect(after([runner("a", 0, 5)], [runner("a", 0, 5)])?.rate).toBeUndefined();
  expect(after([runner("a", 0, 1)], [runner("a", 1, 90)], [runner("a", 2, 3)], [runner("a", 3, 7)])?.rate).toBe(4);
  expect(after([runner("a", 0, 1)], [runner("a", 1, 90, 2)])?.rate).toBeUndefined();
});

test("the oldest message is that of any runner", () => {
  expect(oldestUnsettled([runner("a", 0, 1), runner("b", 0, 9)])?.origin).toBe("b");
});

test("stages do not overlap, and no channel passes behind one", () => {
  const channels = ["ab", "ac", "bd", "cd", "ad", "ed"].map((c) => ({
    from: c.charAt(0),
    to: c.charAt(1),
    channel: c,
    deadLetters: false,
  }));
  const { places, routes } = layOut(["a", "e", "b", "c", "d"], channels);
  const corners = [...places.values()];
  expect(new Set(corners.map(({ x, y }) => `${x} ${y}`)).size).toBe(5);
  expect(routes.map((route) => route.points.length).sort()).toEqual([2, 2, 2, 2, 4, 4]);
  for (const { x, y } of routes.flatMap((route) => route.points.slice(1, -1))) {
    expect(corners).not.toContainEqual({ x, y: y - box.height / 2 });
  }
});
