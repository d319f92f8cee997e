// Finding memories, their corrections, the revisions that were served, and where learned ones came from.

import assert from "node:assert/strict";
import { filter, follow, link, panel, photograph, shows, texts, UNKNOWN_ID, visit } from "./browser.js";
import { MARKUP } from "./seed.js";
import { suite } from "./suite.js";

const { site, post, check } = suite();
const ids = (scope) => texts(scope.locator("tbody code"));

check("a search goes on past its first matches, and finds an id", async (page) => {
  const ports = Array.from({ length: 70 }, (_, index) => ({ content: `Service ${index} has a port`, tags: ["network"] }));
  await post("/v1/imports/memories?project=many", [...ports, { id: "zq 7", content: "Nothing alike" }]);
  await visit(page, "memories?project=many&query=port");
  await shows(panel(page, "Best matches"), "50 of 70");
  await follow(link(page, "Show more"));
  assert.equal(new Set(await ids(page)).size, 70);
  assert.equal(await link(page, "Show more").count(), 0);
  await filter(page, "Tags", "network,");
  await shows(panel(page, "Best matches"), "50 of 70");
  await filter(page, "Search", "");
  await shows(page.locator(".pager"), "50 of 70 elements");
  await filter(page, "Search", "zq 7");
  assert.deepEqual(await ids(panel(page, "With this id")), ["zq 7"]);
}, { expected: UNKNOWN_ID });

check("memories that took each other's place are a chain, with what each changed", async (page) => {
  for (const [id, place] of [["first", "MySQL"], ["second", "PostgreSQL"], ["third", "SQLite"]]) {
    await post("/v1/memories", { id, key: "orders", content: `Orders are in ${place}` });
  }
  const chain = panel(page, "Corrections");
  for (const [id, others] of [["first", ["third", "second"]], ["second", ["third", "first"]], ["third", ["second", "first"]]]) {
    await visit(page, `memories/${id}`);
    assert.deepEqual(await texts(chain.getByRole("link")), others);
    assert.deepEqual(await texts(chain.locator("del")), ["PostgreSQL", "MySQL"]);
    assert.deepEqual(await texts(chain.locator("ins")), ["SQLite", "PostgreSQL"]);
  }
  await follow(link(chain, "second"));
  await photograph(page, "corrections");
  await shows(panel(page, "Content"), "superseded", "Orders are in PostgreSQL");
});

check("a receipt shows a memory as it was served, and leads to that revision", async (page) => {
  await post("/v1/memories?project=old", { id: "pool", content: "The pool has 16 connections" });
  const { receipt } = await post("/v1/contexts?project=old", {});
  await post("/v1/memories/pool?project=old", { content: "The pool has 64 connections" }, { method: "PATCH" });
  await visit(page, `receipts/${receipt}?project=old`);
  await shows(page.locator(".figures"), /Included\s+1\s+item,/);
  await shows(panel(page, "Included"), "The pool has 16 connections");
  await follow(link(panel(page, "Included"), "pool"));
  await shows(panel(page, "Content"), "16 connections");
  await shows(page.locator(".notice"), "This is revision 1");
  await follow(link(page, "Show the latest"));
  await shows(panel(page, "Content"), "64 connections");
  assert.equal(await page.locator(".notice").count(), 0);
});

check("a learned memory is marked, and shows the entries that it cites", async (page) => {
  const messages = ["Hello", `Use pnpm here ${MARKUP}`, "Unrelated", "And never npm"]
    .map((content) => ({ role: "user", content }));
  await post("/v1/sessions/setup/entries?project=learning", { messages });
  await site.run("memory", "add", "The project uses pnpm", "--id", "pnpm", "--project", "learning");
  const learned = { learned_from: { session: "setup", entries: [1, 3] }, paths: ["package.json"], branch: "main", shared: true };
  await page.route(/\/v1\/elements(\?|\/pnpm\/history)/, async (route) => {
    const reply = await (await route.fetch()).text();
    await route.fulfill({ json: JSON.parse(reply, (_, value) => (value?.content_hash ? { ...value, ...learned } : value)) });
  });
  await visit(page, "memories?project=learning");
  await shows(page.locator("tbody tr"), "learned");
  await follow(link(page, "The project uses pnpm"));
  await photograph(page, "learned");
  await shows(panel(page, "Fields"), /About\s+package\.json/, /Branch\s+main/, "a file in the repository");
  assert.deepEqual(await texts(panel(page, "Learned from").locator("pre")), [messages[1].content, messages[3].content]);
  await follow(link(page, "entry 3"));
  await shows(page.locator(".message[aria-current]"), "And never npm");
});
