import type { Page, Route } from "@playwright/test";
import { expect } from "./fixture";
import type { Server } from "./server";

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const group = (page: Page, name: string) => page.getByRole("group", { name, exact: true });
export const source = (page: Page, name: string) => group(page, "Source fields").getByRole("button", { name, exact: true });
export const destination = (page: Page, name: string) =>
  group(page, "Destination fields").getByRole("button", { name, exact: true });
export const tab = (page: Page, name: string) => page.getByRole("link", { name, exact: true }).click();

/** Creates the pipeline orders, and opens it. */
export async function open(page: Page, braid: Server, fieldMappings: object[] = [], deployed = false) {
  await braid.call("POST", "/api/pipelines", {
    name: "orders",
    sourceTopic: "events.raw",
    destinationTopic: "warehouse",
    fieldMappings,
  });
  if (deployed) await braid.call("POST", "/api/pipelines/orders/versions/1/deploy");
  await page.goto("/#/pipelines/orders");
}

export async function addField(page: Page, name: string) {
  await page.getByLabel("Filter or add a field").fill(name);
  await button(page, "Add").click();
}

/** Presses a button of the open dialog, and waits for the dialog to close. */
export async function confirm(page: Page, name: string) {
  await page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
  await expect(page.getByRole("dialog")).toBeHidden();
}

/** Waits for the preview to show this JSON, compared without its spaces. */
export async function expectOutput(page: Page, json: string) {
  const squeeze = (text: string) => text.replace(/\s/g, "");
  await expect.poll(async () => squeeze((await group(page, "Output").allTextContents()).join())).toBe(squeeze(json));
}

/** A payload of 200 fields. */
export const wide = Object.fromEntries(Array.from({ length: 200 }, (_, i) => [`measurement_${i + 1}`, i + 1]));

/** Holds the next request to a URL, for the test to answer. */
export async function hold(page: Page, url: string) {
  let take: (route: Route) => void;
  const request = new Promise<Route>((resolve) => (take = resolve));
  await page.route(url, (route) => take(route), { times: 1 });
  return { request };
}
