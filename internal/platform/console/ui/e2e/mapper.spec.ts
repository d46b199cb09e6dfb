import { expect, test } from "./fixture";
import { addField, button, confirm, destination, expectOutput, group, open, source, tab, wide } from "./steps";

const order = `{"id":12345678901234567890,"total":"129.90","user":{"name":"Ada","password":"x"}}`;

test("a pipeline is created, drawn, previewed and deployed", async ({ page, braid }) => {
  await page.goto("/");
  await button(page, "Create the first one").click();
  await page.getByLabel("Name").fill("my orders");
  await page.getByLabel("Destination topic").fill("warehouse");
  await button(page, "Create").click();
  await expect(page.getByLabel("Name")).toHaveAccessibleDescription(/may have only/);
  await page.getByLabel("Name").fill("orders");
  await confirm(page, "Create");
  await expect(page.getByText("No fields found yet")).toBeVisible();
  await braid.send("order.created", order);

  await source(page, "id").dragTo(group(page, "Destination fields"));
  await addField(page, "amount");
  await source(page, "total").dragTo(destination(page, "amount"));
  await expectOutput(page, `{"id":12345678901234567890,"amount":"129.90"}`);
  await button(page, "Done").click();
  // A level line has no height, which Playwright takes for invisible.
  const line = await page.locator(".line", { hasText: "total → amount" }).boundingBox();
  if (line) await page.mouse.click(line.x + line.width / 2, line.y + line.height / 2);
  await page.getByLabel("Conversion").selectOption("TO_DOUBLE");
  const mapped = `{"id":12345678901234567890,"amount":129.9}`;
  await expectOutput(page, mapped);
  expect(await braid.call("GET", "/api/pipelines/orders")).not.toContain("amount");

  await button(page, "Undo").click();
  await button(page, "Undo").click();
  await expectOutput(page, `{"id":12345678901234567890}`);
  await button(page, "Redo").click();
  await button(page, "Redo").click();
  await expectOutput(page, mapped);

  await button(page, "Deploy").click();
  await confirm(page, "Deploy");
  await expect(page.getByText("Active v1")).toBeVisible();
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  await expect.poll(() => braid.call("GET", "/api/topics/warehouse/sample")).toContain(mapped);
});

test("mappings are made by keyboard alone", async ({ page, braid }) => {
  await braid.send("order.created", order);
  await open(page, braid);
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await expect(source(page, "id")).toBeVisible();
  await page.getByLabel("Filter source fields").focus();
  await press("Tab", "ArrowDown", "Enter");
  await page.keyboard.type("amount");
  await press("Enter");
  await expect(source(page, "total")).toBeFocused();
  await press("ArrowDown", "Enter", "Enter");
  await expectOutput(page, `{"amount":"129.90","user":{"name":"Ada","password":"x"}}`);

  await press("End", "Enter", "Tab", "Tab", "Tab");
  await expect(button(page, "Exclude")).toBeFocused();
  await press("Enter");
  await expectOutput(page, `{"amount":"129.90","user":{"name":"Ada"}}`);

  await press("Tab", "Tab", "Home", "Enter");
  await expect(page.getByLabel("Conversion")).toBeFocused();
  await press("ArrowDown", "ArrowDown", "Escape");
  await expectOutput(page, `{"amount":129,"user":{"name":"Ada"}}`);
  await press("Shift+Tab", "Shift+Tab", "Delete");
  await expectOutput(page, `{"user":{"name":"Ada"}}`);
  await press("Control+z", "Control+s");
  await expect.poll(() => braid.call("GET", "/api/pipelines/orders")).toContain("TO_INTEGER");
});

test("errors are shown on their field, and a pasted payload is tested", async ({ page, braid }) => {
  await braid.send("order.created", { total: "n/a" }, { total: "5" });
  await open(page, braid, [{ sourceField: "total", destinationField: "amount", conversion: "TO_DOUBLE" }]);
  await expect(page.getByText("1 of 2 failing")).toBeVisible();
  await expect(source(page, "total")).toHaveAccessibleDescription(/TO_DOUBLE/);
  await button(page, "Deploy").click();
  await expect(page.getByRole("dialog")).toContainText("would dead-letter 1 of the latest 2");
  await confirm(page, "Cancel");
  await button(page, "Next failure").click();
  await group(page, "Errors").getByRole("button").click();
  await page.getByLabel("Default").fill("0.50");

  await button(page, "Test a payload").click();
  await page.getByLabel("Test payload").fill("{");
  await expect(page.getByText("This is not JSON")).toBeVisible();
  await page.getByLabel("Test payload").fill("{}");
  await expectOutput(page, `{"amount":0.5}`);

  await button(page, "Done").click();
  await button(page, "Add constant").click();
  const name = page.getByLabel("Destination", { exact: true });
  await name.fill("amount");
  await expect(name).toHaveAccessibleDescription(/collides/);
  await name.fill("batch");
  await page.getByLabel("Value").fill("9007199254740993");
  await button(page, "Move up").click();
  await expectOutput(page, `{"batch":9007199254740993,"amount":0.5}`);
  await button(page, "Save draft").click();
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  expect(await braid.call("GET", "/api/pipelines/orders")).toMatch(/9007199254740993.*0\.50/);
});

test("200 fields are scrolled and filtered, and the page fits the window", async ({ page, braid }) => {
  await braid.send("reading", wide);
  await open(page, braid);
  await expect(page.getByText("200 fields")).toBeVisible();
  await group(page, "Source fields").hover();
  await page.mouse.wheel(0, 10_000);
  await source(page, "measurement_200").dragTo(group(page, "Destination fields"));
  await page.getByLabel("Filter source fields").fill("_137");
  await expect(page.getByText("1 of 200 fields")).toBeVisible();
  await source(page, "measurement_137").click();
  await button(page, "Keep the name").click();
  await expectOutput(page, `{"measurement_200":200,"measurement_137":137}`);
  const overflow = await page.getByRole("main").evaluate((e) => [e.scrollWidth - e.clientWidth, e.scrollHeight - e.clientHeight]);
  expect(overflow).toEqual([0, 0]);
});

test("markup in a payload or a field name is shown as text", async ({ page, braid }) => {
  const key = "<img src=x onerror=alert(1)>";
  const value = "<script>alert(2)</script><b>bold</b>";
  await braid.send("order.created", { [key]: value });
  await open(page, braid);
  await source(page, key).dragTo(group(page, "Destination fields"));
  await expectOutput(page, JSON.stringify({ [key]: value }));
  await expect(group(page, "Input")).toContainText(value);
  await button(page, "Deploy").click();
  await expect(page.getByRole("dialog")).toContainText(key);
  await expect(page.locator("main :is(img, script, b)")).toHaveCount(0);
});

test("unsaved changes outlast a change of tab, and are not left by accident", async ({ page, braid }) => {
  await open(page, braid);
  await button(page, "Add constant").click();
  await tab(page, "Settings");
  await tab(page, "Pipelines");
  await confirm(page, "Cancel");
  await tab(page, "Mapper");
  await expect(destination(page, "constant")).toBeVisible();

  await braid.call("PUT", "/api/pipelines/orders", { sourceTopic: "events.raw", destinationTopic: "other", fieldMappings: [] });
  await expect(page.getByText("changed elsewhere")).toBeVisible();
  await tab(page, "Pipelines");
  await confirm(page, "Discard and leave");
  await expect(page.getByRole("heading", { name: "Pipelines" })).toBeVisible();
});
