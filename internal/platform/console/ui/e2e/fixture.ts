import { test as base, expect } from "@playwright/test";
import { startServer, type Server, type ServerOptions } from "./server";

export { expect };

/**
 * Each test has a server of its own, and fails if its page throws, breaks the
 * content security policy or makes a request to another origin.
 */
export const test = base.extend<{ serverOptions: ServerOptions; braid: Server }>({
  serverOptions: [{}, { option: true }],
  braid: async ({ serverOptions }, use) => {
    const server = await startServer(serverOptions);
    try {
      await expect(() => server.call("GET", "/api/health")).toPass({ timeout: 60_000 });
      await use(server);
    } finally {
      await server.stop();
    }
  },
  baseURL: ({ braid }, use) => use(braid.url),
  page: async ({ page, braid }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      if (message.text().includes("Content Security Policy")) faults.push(message.text());
    });
    await page.route(
      (url) => url.origin !== braid.url,
      (route) => {
        faults.push(`a request to ${route.request().url()}`);
        return route.abort();
      },
    );
    await use(page);
    expect(faults).toEqual([]);
  },
});
