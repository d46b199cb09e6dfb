import { expect, test } from "./fixture";
import { button, confirm, destination, open, tab } from "./steps";

const mappings = [{ sourceField: "country", destinationField: "land" }];

test("a version is compared, deployed, rolled back, paused and resumed", async ({ page, braid }) => {
  const written = () => braid.call("GET", "/api/topics/warehouse/sample");
  await open(page, braid, mappings, true);
  await expect(page.getByText("This pipeline is active")).toBeVisible();
  await destination(page, "land").click();
  await page.getByLabel("Conversion").selectOption("TO_UPPER");
  await button(page, "Save draft").click();
  await expect(page.getByText("Draft v2")).toBeVisible();

  await tab(page, "Versions");
  await expect(page.getByRole("table", { name: "Difference" }).getByRole("row").last()).toHaveText(/Changed.*land.*TO_UPPER/);
  await button(page, "Deploy").click();
  await confirm(page, "Deploy");
  await expect(page.getByText("Active v2")).toBeVisible();
  await braid.send("order", { country: "fi" });
  await expect.poll(written).toContain(`"land":"FI"`);

  await button(page, "Roll back").click();
  await expect(page.getByRole("dialog")).toHaveAccessibleName("Roll back to version 1?");
  await confirm(page, "Roll back");
  await expect(page.getByText("Active v1")).toBeVisible();
  await button(page, "Pause").click();
  await expect(page.getByText("Paused v1")).toBeVisible();
  await braid.send("order", { country: "se" });
  await button(page, "Resume").click();
  await expect.poll(written).toContain(`"land":"se"`);

  await tab(page, "Mapper");
  await destination(page, "land").click();
  await expect(page.getByLabel("Conversion")).toHaveValue("NONE");
  await braid.call("POST", "/api/pipelines/orders/versions/2/deploy");
  await expect(page.getByLabel("Conversion")).toHaveValue("TO_UPPER");
});

test("a deploy that answers 200 with an error is shown as failed", async ({ page, braid }) => {
  await open(page, braid, mappings);
  await page.route("**/deploy", (route) => route.fulfill({ json: { state: "ARCHIVED", error: "the broker refused" } }));
  await button(page, "Deploy").click();
  await page.getByRole("dialog").getByRole("button", { name: "Deploy" }).click();
  await expect(page.getByRole("alert")).toHaveText("Version 1 did not start: the broker refused");
});

test("settings are checked and saved, and a pipeline is deleted", async ({ page, braid }) => {
  await open(page, braid, mappings);
  await tab(page, "Settings");
  await page.getByLabel("Event types").pressSequentially("a.b, c");
  await page.getByLabel("Retries").fill("101");
  await button(page, "Save draft").click();
  await expect(page.getByLabel("Retries")).toHaveAccessibleDescription("must be from 0 to 100");
  await page.getByLabel("Retries").fill("7");
  await button(page, "Save draft").click();
  await expect.poll(() => braid.call("GET", "/api/pipelines/orders")).toMatch(/\["a.b","c"\].*"retries":7/);

  await page.getByLabel("Description").fill("not saved");
  await button(page, "Delete pipeline").click();
  await confirm(page, "Delete");
  await expect(page.getByText("No pipelines yet")).toBeVisible();
  await page.goto("/#/pipelines/orders");
  await expect(page.getByText("There is no pipeline orders")).toBeVisible();
});

test("a server that does not answer can be tried again", async ({ page }) => {
  await page.route("**/api/pipelines", (route) => route.abort());
  await page.goto("/");
  await expect(page.getByRole("alert")).toContainText("Check that braid serve is running");
  await expect(button(page, "Try again")).toBeVisible();
  await page.unroute("**/api/pipelines");
  await expect(page.getByText("No pipelines yet")).toBeVisible();
});

test.describe("with a token", () => {
  const token = "a-token-for-this-tëst-€";
  test.use({ serverOptions: { token } });

  test("it is asked for until it is right, and kept over a reload", async ({ page, braid }) => {
    await open(page, braid, mappings);
    const input = page.getByLabel("Token", { exact: true });
    await input.fill("wrong");
    await button(page, "Continue").click();
    await expect(page.getByText("The server refused that token")).toBeVisible();
    await input.fill(token);
    await confirm(page, "Continue");
    await expect(destination(page, "land")).toBeVisible();
    await page.reload();
    await expect(destination(page, "land")).toBeVisible();
  });
});
