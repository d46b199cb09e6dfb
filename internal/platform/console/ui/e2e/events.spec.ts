import { expect, test } from "./fixture";
import { button, group } from "./steps";

test("the next page goes on from this one, however many events arrive", async ({ page, braid }) => {
  await braid.send("old", ...Array.from({ length: 60 }, (_, n) => ({ n })));
  await page.goto("/#/events");
  await expect(page.getByText("1–25 of 60")).toBeVisible();
  await button(page, "Next").click();
  await expect(page.getByText("26–50 of 60")).toBeVisible();
  await braid.send("new", ...Array.from({ length: 70 }, (_, n) => ({ n })));
  await expect.poll(() => braid.call("GET", "/api/events/stats")).toContain(`"total":130`);
  await button(page, "Next").click();
  await expect(page.getByText("51–60 of 60")).toBeVisible();
  await button(page, "Previous").click();
  await expect(page.getByText("26–50 of 60")).toBeVisible();
  await button(page, "Previous").click();
  await expect(page.getByText("1–25 of 130")).toBeVisible();
});

test.describe("in another zone", () => {
  test.use({ timezoneId: "Asia/Kolkata" });

  test("a range includes the second that it ends with, and a time that is half typed says so", async ({ page, braid }) => {
    await braid.send("order", {});
    await page.goto("/#/events");
    const time = Date.parse((await page.locator("tbody time").getAttribute("datetime")) ?? "");
    const local = new Date(time + 330 * 60_000).toISOString().slice(0, 19).replace(/:00$/, "");
    await page.getByLabel("From").fill(local);
    const answer = page.waitForResponse(/to=/);
    await page.getByLabel("To", { exact: true }).fill(local);
    expect(await (await answer).text()).toContain(`"totalElements":1`);

    await button(page, "Clear filters").click();
    await page.getByLabel("From").pressSequentially("0101");
    await page.getByLabel("Type").focus();
    await expect(page.getByLabel("From")).toHaveAccessibleDescription(/Incomplete/);
  });
});

test("a payload outlasts Escape, and is sent as it was typed", async ({ page }) => {
  const payload = String.raw`{"b":"\u00e9","7":2,"__proto__":3}`;
  await page.goto("/#/events");
  await button(page, "Send an event").click();
  await page.getByLabel("Payload").fill(payload);
  await page.keyboard.press("Escape");
  await button(page, "Send an event").click();
  await expect(page.getByLabel("Payload")).toHaveValue(payload);
  const sent = page.waitForRequest((request) => request.method() === "POST");
  await button(page, "Send").click();
  expect((await sent).postData()).toContain(payload);
  await expect(group(page, "Payload")).toHaveText(/"b": "é",\s+"7": 2,\s+"__proto__": 3/);
});

test("a refusal names its parameter", async ({ page }) => {
  await page.goto("/#/events?status=LOST");
  await expect(page.getByRole("alert")).toContainText("status: expected value to be one of");
});

test("a server that takes a request and never answers is given up on", async ({ page }) => {
  await page.clock.install();
  await page.route("**/api/events?*", () => undefined);
  const asked = page.waitForRequest("**/api/events?*");
  await page.goto("/#/events");
  await asked;
  await page.clock.fastForward(31_000);
  await expect(page.getByRole("alert")).toContainText("has not answered in 30 s");
});

test("an event's dialog takes an ID that is also a route", async ({ page, braid }) => {
  await braid.send("order", { n: 1 });
  await page.route(
    (url) => url.searchParams.get("id") === "stats",
    (route) => route.continue({ url: `${braid.url}/api/events?type=order` }),
  );
  await page.goto("/#/events?open=stats");
  await expect(page.getByRole("dialog")).toContainText("evt_");
});
