// One store, server and browser for all the tests of a file.

import { after, before, test } from "node:test";
import { inTab, launch } from "./browser.js";
import { Site } from "./site.js";

/** `prepare` gets the site before the server starts, and `seed` runs once `post` can write through it. */
export function suite(prepare, seed) {
  const site = new Site();
  let browser, server;
  before(async () => {
    await prepare?.(site);
    server = await site.serve();
    await seed?.();
    browser = await launch();
  });
  after(async () => {
    await browser?.close();
    await site.close();
  });
  return {
    site,
    post: (...request) => server.post(...request),
    check: (name, work, options) => test(name, () => inTab(browser, server.link, work, options)),
  };
}
