import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { expect, test } from "@playwright/test";
import { root } from "./build";

test("a Go program shows its own pipeline under a prefix", async ({ page }, info) => {
  const binary = info.outputPath("shop");
  execFileSync("go", ["build", "-o", binary, "./pipeline/live/testdata/shop"], { cwd: root, stdio: "inherit" });
  const shop = spawn(binary, { stdio: ["ignore", "pipe", "inherit"] });
  try {
    const [url] = (await once(createInterface(shop.stdout), "line")) as [string];
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
    await page.goto(url);
    await expect(page.getByRole("group", { name: "Stage" })).toHaveCount(5);
    await expect(page.getByRole("group", { name: "Stage <b>price</b>" })).toContainText(/<b>price<\/b>.*[1-9][\d.]*\/s/);
    await expect(page.getByRole("region", { name: "Oldest unsettled message" })).toContainText("memory orders[0]@0, at audit");
    expect(faults).toEqual([]);

    shop.kill();
    await expect(page.getByText("The program does not answer")).toBeVisible();
  } finally {
    shop.kill();
  }
});
