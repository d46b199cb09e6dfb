import { expect, test } from "./fixture";
import { button, destination, group, open, source } from "./steps";

test("payloads that are too large to preview together are previewed fewer at a time", async ({ page, braid }) => {
  for (let n = 0; n < 10; n++) await braid.send("scan", { n, image: "x".repeat(900_000) });
  await open(page, braid, [{ sourceField: "n", destinationField: "n" }]);
  await expect(group(page, "Output")).toContainText(`"n": 9`);
});

test("of 2,000 fields and 1,000 mappings, any is reached by keyboard", async ({ page, braid }) => {
  const names = Array.from({ length: 2000 }, (_, i) => `f${i + 1}`);
  await braid.send("reading", Object.fromEntries(names.map((name) => [name, 1])));
  await open(
    page,
    braid,
    names.slice(0, 1000).map((name) => ({ sourceField: name, destinationField: name })),
  );
  await expect(page.getByText("2000 fields")).toBeVisible();
  expect(await page.locator(".field-row").count()).toBeLessThan(200);
  await source(page, "f1").press("End");
  await expect(source(page, "f2000")).toBeFocused();
  await expect(source(page, "f2000")).toBeInViewport();
  await page.keyboard.press("PageUp");
  await expect(source(page, "f1990")).toBeFocused();
  await group(page, "Mappings").getByTitle("f700 → f700").click();
  await expect(destination(page, "f700")).toBeInViewport();
  await expect(source(page, "f700")).toBeInViewport();
  await button(page, "Remove").click();
  await expect(page.getByText("Unsaved changes")).toBeVisible();
});

test("500 pipelines share one watch of the status", async ({ page, braid }) => {
  const one = JSON.parse(
    await braid.call("POST", "/api/pipelines", { name: "p", sourceTopic: "a", destinationTopic: "b", fieldMappings: [] }),
  ) as object;
  const json = Array.from({ length: 500 }, (_, i) => ({ ...one, name: `p${i}` }));
  await page.route("**/api/pipelines", (route) => route.fulfill({ json }));
  await page.addInitScript(() => {
    const setInterval = window.setInterval.bind(window);
    let timers = 0;
    Object.assign(window, {
      setInterval: (run: () => void, ms: number) => {
        sessionStorage.setItem("timers", String(++timers));
        return setInterval(run, ms);
      },
    });
  });
  await page.goto("/");
  await expect(page.locator("tbody tr")).toHaveCount(500);
  expect(Number(await page.evaluate(() => sessionStorage.getItem("timers")))).toBeLessThan(100);
});
