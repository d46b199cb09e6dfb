import type { Page } from "@playwright/test";
import { expect, test } from "./fixture";
import type { Server } from "./server";
import { button, confirm, hold, open, source, tab } from "./steps";

const fieldMappings = [{ sourceField: "country", destinationField: "land" }];
const stored = (braid: Server) => braid.call("GET", "/api/pipelines/orders");

/** Saves as another user would, between two of the page's refreshes. */
async function saveElsewhere(page: Page, braid: Server) {
  await page.evaluate(() => Object.defineProperty(document, "visibilityState", { value: "hidden" }));
  await braid.call("PUT", "/api/pipelines/orders", { sourceTopic: "events.raw", destinationTopic: "theirs", fieldMappings });
}

test("a save does not replace a change that the page has not shown", async ({ page, braid }) => {
  await open(page, braid, fieldMappings);
  await button(page, "Add constant").click();
  await saveElsewhere(page, braid);
  await button(page, "Save draft").click();
  await expect(page.getByRole("alert")).toContainText("Nothing was saved");
  expect(await stored(braid)).toContain("theirs");
  await button(page, "Save draft").click();
  await expect.poll(() => stored(braid)).toContain("constant");
});

test("a save does not replace a change that is made while it is on its way", async ({ page, braid }) => {
  await open(page, braid, fieldMappings);
  const held = await hold(page, "**/api/pipelines/orders");
  await button(page, "Add constant").click();
  await button(page, "Save draft").click();
  const route = await held.request;
  await saveElsewhere(page, braid);
  await route.continue();
  await expect(page.getByRole("alert")).toContainText("Nothing was saved");
  expect(await stored(braid)).toContain("theirs");
});

test("a draft is deployed only as the dialog has shown it", async ({ page, braid }) => {
  await open(page, braid, fieldMappings);
  await tab(page, "Versions");
  await button(page, "Deploy").click();
  await saveElsewhere(page, braid);
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("button", { name: "Deploy" }).click();
  await expect(dialog.getByRole("alert")).toContainText("Nothing was deployed");
  expect(await stored(braid)).toContain("DRAFT");
  await expect(dialog).toContainText("writes theirs");
  await confirm(page, "Deploy");
});

test("a save that fails after the next edit is shown, and keeps the focus", async ({ page, braid }) => {
  await open(page, braid, fieldMappings);
  await tab(page, "Settings");
  const held = await hold(page, "**/api/pipelines/orders");
  await page.getByLabel("Description").fill("a");
  await button(page, "Save draft").press("Enter");
  const route = await held.request;
  await expect(button(page, "Save draft")).toBeDisabled();
  await page.evaluate(() => new Promise(requestAnimationFrame));
  await expect.soft(button(page, "Save draft")).toBeFocused();
  await page.getByLabel("Description").fill("ab");
  await route.abort();
  await expect(page.getByRole("alert")).toContainText("does not answer");
});

test("an undo during a save is kept", async ({ page, braid }) => {
  await open(page, braid, fieldMappings);
  const held = await hold(page, "**/api/pipelines/orders");
  await button(page, "Add constant").click();
  await button(page, "Save draft").click();
  const route = await held.request;
  await button(page, "Undo").click();
  await route.continue();
  await expect(page.getByText("Unsaved changes")).toBeVisible();
  await expect(button(page, "Redo")).toBeEnabled();
});

test("a deploy that is under way cannot seem cancelled", async ({ page, braid }) => {
  await open(page, braid, fieldMappings);
  const held = await hold(page, "**/deploy");
  await button(page, "Deploy").click();
  await page.getByRole("dialog").getByRole("button", { name: "Deploy" }).click();
  const route = await held.request;
  await expect(button(page, "Cancel")).toBeDisabled();
  await page.keyboard.press("Escape");
  await route.fulfill({ status: 409, json: { detail: "Kafka has refused" } });
  await expect(page.getByRole("alert")).toHaveText("Kafka has refused");
});

test("a deploy says that it ends a pause, and where a new source starts", async ({ page, braid }) => {
  await open(page, braid, fieldMappings, true);
  await button(page, "Pause").click();
  await expect(page.getByText("Paused v1")).toBeVisible();
  await tab(page, "Settings");
  await page.getByLabel("Source topic").fill("other");
  await button(page, "Deploy").click();
  await expect(page.getByRole("dialog")).toContainText(/reads other from its earliest record.*ends the pause/);
});

test("a test payload outlasts a change of tab", async ({ page, braid }) => {
  await open(page, braid, fieldMappings);
  await button(page, "Test a payload").click();
  await page.getByLabel("Test payload").fill(`{"country":"fi"}`);
  await tab(page, "Settings");
  await tab(page, "Mapper");
  await expect(page.getByLabel("Test payload")).toHaveValue(`{"country":"fi"}`);
});

test("an event type with a comma stays one type", async ({ page, braid }) => {
  await braid.send("a,b", { seen: 1 });
  await braid.send("a", { unseen: 1 });
  await open(page, braid, fieldMappings);
  await tab(page, "Settings");
  await page.getByLabel("Event types").pressSequentially(`"a,b", c`);
  await button(page, "Save draft").click();
  await expect.poll(() => stored(braid)).toContain(`["a,b","c"]`);
  await expect(page.getByLabel("Event types")).toHaveValue(`"a,b", c`);
  await tab(page, "Mapper");
  await expect(source(page, "seen")).toBeVisible();
  await expect(source(page, "unseen")).toHaveCount(0);
});

test("a deploy says when it could not try the latest events", async ({ page, braid }) => {
  await page.route("**/api/preview", (route) => route.fulfill({ status: 503, json: { detail: "too busy" } }));
  await open(page, braid, fieldMappings);
  await button(page, "Deploy").click();
  await expect(page.getByRole("dialog")).toContainText("too busy");
});
