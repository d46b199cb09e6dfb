import type { Page } from "@playwright/test";
import { expect, test } from "./fixture";
import type { Server } from "./server";

const markup = `<img src=x onerror=alert(1)><b>bold</b>`;

const rows = (page: Page) => page.locator("tbody tr");
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

/** Deploys the next version of the pipeline "orders", which has one mapping. */
async function deploy(braid: Server, version: number, conversion: string, sourceField = "total") {
  const fieldMappings = [{ sourceField, destinationField: "amount", conversion }];
  const definition = { name: "orders", sourceTopic: "events.raw", destinationTopic: "warehouse", fieldMappings };
  await (version === 1
    ? braid.call("POST", "/api/pipelines", definition)
    : braid.call("PUT", "/api/pipelines/orders", definition));
  await braid.call("POST", `/api/pipelines/orders/versions/${version}/deploy`);
  await expect.poll(() => braid.call("GET", `/api/pipelines/orders/versions/${version}`)).toContain('"ACTIVE"');
}

test("an event is sent, and found with every digit", async ({ page }) => {
  await page.goto("/#/events");
  await expect(page.getByText("No events yet")).toBeVisible();
  await button(page, "Send an event").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Type").fill("order.created");
  for (const [payload, reason] of [
    ["{", "not JSON"],
    ["[1]", "object"],
  ] as const) {
    await dialog.getByLabel("Payload").fill(payload);
    await button(page, "Send").click();
    await expect(dialog.getByRole("alert")).toContainText(reason);
  }
  await dialog.getByLabel("Payload").fill('{"id": 12345678901234567890123, "total": 1.10}');
  await button(page, "Send").click();
  await expect(dialog.getByRole("group", { name: "Payload" })).toContainText(/"id": 12345678901234567890123,\s+"total": 1\.10/);
  await button(page, "Close").click();
  await expect(rows(page)).toContainText(['{"id":12345678901234567890123,"total":1.10}']);
});

test("filters combine, and they and the page are kept in the URL", async ({ page, braid }) => {
  await braid.send("order.created", ...Array.from({ length: 30 }, (_, n) => ({ n })));
  await braid.send("user.created", {});
  await page.goto("/#/events");
  await expect(page.getByText("1–25 of 31")).toBeVisible();
  await page.getByLabel("Type").selectOption("order.created");
  await page.getByLabel("Source").selectOption("shop");
  await page.getByLabel("From").fill("2020-01-01T00:00");
  await expect(page.getByText("1–25 of 30")).toBeVisible();
  await button(page, "Next").click();
  await expect(page).toHaveURL(/type=order.created&source=shop&from=.*&page=1/);
  await page.reload();
  await expect(page.getByText("26–30 of 30")).toBeVisible();
  await expect(page.getByLabel("From")).toHaveValue("2020-01-01T00:00");
  await page.getByLabel("Status").selectOption("Failed");
  await expect(page.getByText("No event matches")).toBeVisible();
  await button(page, "Clear filters").click();
  await expect(page.getByText("1–25 of 31")).toBeVisible();
});

test("a list that cannot be loaded says so, and its filters can be cleared", async ({ page }) => {
  await page.goto("/#/events?from=yesterday");
  await expect(page.getByRole("alert")).toContainText("Could not load events");
  await button(page, "Clear filters").click();
  await expect(page.getByText("No events yet")).toBeVisible();
});

test("dead letters are replayed after a fix: one, some, and all", async ({ page, braid }) => {
  await deploy(braid, 1, "TO_DOUBLE");
  await braid.send("order.created", ...["1,1", "1,2", "1,3", "1,4", "1,5"].map((total) => ({ total })));
  await page.goto("/#/pipelines/orders/dead-letters");
  await expect(rows(page)).toHaveCount(5);
  await deploy(braid, 2, "TO_STRING");

  await rows(page).first().getByRole("button", { name: "TO_DOUBLE" }).click();
  await expect(page.getByRole("group", { name: "Record" })).toContainText('"total": "1,5"');
  await button(page, "Replay").click();
  await expect(rows(page)).toHaveCount(4);

  await rows(page).nth(0).getByRole("checkbox").check();
  await rows(page).nth(2).getByRole("checkbox").check();
  await button(page, "Replay selected (2)").click();
  await expect(rows(page)).toHaveCount(2);

  await button(page, "Replay all waiting").click();
  await button(page, "Replay").click();
  await expect(page.getByText("No dead letters are waiting")).toBeVisible();

  await page.getByLabel("Show").selectOption("Replayed");
  await expect(rows(page)).toHaveCount(5);
  await rows(page).first().getByRole("button").click();
  await page.getByRole("link", { name: "evt_" }).click();
  await expect(page.getByRole("list", { name: "Outcomes" })).toContainText(/Processed\s*orders\s*version 2/);
  await page.goto("/#/events?status=PROCESSED");
  await expect(rows(page)).toHaveCount(5);
});

test("the runtime follows the traffic, a pause and the lag", async ({ page, braid }) => {
  await deploy(braid, 1, "TO_DOUBLE");
  await page.goto("/#/pipelines/orders/runtime");
  const tile = (name: string) => page.getByRole("region", { name, exact: true });
  await expect(tile("State")).toContainText(/Running\s*version 1 on 1 runner/);
  await braid.send("order.created", { total: 1 }, { total: 2 }, { total: "many" });
  await expect(page.getByRole("group", { name: "Stage write" })).toContainText("2 done");
  await expect(page.getByRole("group", { name: "Stage map" })).toContainText("1 failed");
  await expect(async () => {
    await braid.send("order.created", { total: 1 });
    expect(await tile("Intake").textContent()).toMatch(/[1-9][\d.]*\/s/);
  }).toPass();

  await braid.call("POST", "/api/pipelines/orders/pause");
  await expect(tile("State")).toContainText("Paused");
  await braid.send("order.created", { total: 1 }, { total: 2 });
  await expect(tile("Lag")).toContainText(/Lag\s*2\s*records/);
});

test("markup in a type, a payload or an error is text", async ({ page, braid }) => {
  const injected = page.locator("main img, main b");
  await deploy(braid, 1, "TO_DOUBLE", `[${JSON.stringify(markup)}]`);
  await braid.send(markup, { [markup]: markup });
  await page.goto("/#/pipelines/orders/dead-letters");
  await page.getByRole("button", { name: markup }).click();
  await expect(page.getByRole("group", { name: "Record" })).toContainText(`"${markup}": "${markup}"`);
  await expect(injected).toHaveCount(0);

  await page.goto("/#/events");
  await page.getByLabel("Type").selectOption(markup);
  await button(page, markup).click();
  await expect(page.getByRole("list", { name: "Outcomes" })).toContainText(markup);
  await expect(page.getByRole("group", { name: "Payload" })).toContainText(`"${markup}": "${markup}"`);
  await expect(injected).toHaveCount(0);
});

test("an alert that the detector has raised is read and resolved", async ({ page, braid }) => {
  await page.goto("/#/alerts?detectorType=CONTENT");
  await expect(page.getByText("No alert matches")).toBeVisible();
  // The detector may not be reading yet, so the baseline and its outlier are repeated.
  await expect(async () => {
    await braid.send(markup, ...Array.from({ length: 400 }, (_, n) => ({ total: 90 + ((n * 11) % 20) })), { total: 4700 });
    await expect(rows(page)).toHaveCount(1, { timeout: 10_000 });
  }).toPass();
  await rows(page).getByRole("button", { name: "total" }).click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("link", { name: markup })).toBeVisible();
  await expect(page.locator("main img, main b")).toHaveCount(0);
  await dialog.getByRole("button", { name: "Resolve" }).click();
  await expect(dialog).toBeHidden();

  await page.getByLabel("Show").selectOption("Resolved");
  await expect(rows(page)).toContainText(["Resolved"]);
  await rows(page).getByRole("button", { name: "total" }).click();
  await dialog.getByRole("link", { name: "evt_" }).click();
  await expect(page.getByRole("group", { name: "Payload" })).toContainText('"total": 4700');
});
