// Every test gets the built page under a sub-path, and fails on a console error or a request to another host.
import { expect } from "@playwright/test";

import { Playground } from "./playground.ts";
import { test as base } from "./site.ts";

export { expect };
export * from "./cases.ts";
export * from "./files.ts";
export { Playground };

/** What a test expects beyond the usual. Push to these before it happens. */
interface Allowed {
  origins: string[];
  errors: RegExp[];
}

export const test = base.extend<{ allowed: Allowed; playground: Playground }>({
  allowed: [
    async ({ context, site }, use) => {
      const allowed: Allowed = { origins: [new URL(site).origin], errors: [] };
      const errors: string[] = [];
      const origins = new Set<string>();
      context.on("console", (message) => message.type() === "error" && errors.push(message.text()));
      context.on("weberror", (error) => errors.push(String(error.error())));
      context.on("request", (request) => request.url().startsWith("http") && origins.add(new URL(request.url()).origin));
      await use(allowed);
      expect(errors.filter((error) => !allowed.errors.some((known) => known.test(error))), "console errors").toEqual([]);
      expect([...origins].filter((origin) => !allowed.origins.includes(origin)), "other hosts").toEqual([]);
    },
    { auto: true },
  ],

  playground: async ({ page, site }, use) => use(new Playground(page, site)),
});
