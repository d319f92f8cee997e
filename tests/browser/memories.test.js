// Finding memories, their corrections, the revisions that were served, and where learned ones came from.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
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
  const content = JSON.stringify({ memories: [{ text: "Use pnpm, never npm", entries: [1, 3] }] });
  const model = createServer((request, reply) => request.resume().on("end", () =>
    reply.end(JSON.stringify({ choices: [{ message: { content }, finish_reason: "stop" }] }))));
  await once(model.listen(0, "127.0.0.1"), "listening");
  site.write("../learning/annal.toml", 'project = "learning"');
  site.write("../store/config.toml", `
    providers.local = { provider_type = "openai", model = "small", endpoint = "http://127.0.0.1:${model.address().port}" }
    [agents.docs]
    role = "Writer"
    provider = "local"
    system_prompt = "Be brief."
    metadata = { user_prompt_file = "File", user_prompt_directory = "Folder" }`);
  const learned = await site.runIn("learning", "session", "learn", "setup", "--json").finally(() => model.close());
  const { id } = JSON.parse(learned).created[0];
  await site.runIn("learning", "memory", "update", id, "--path", "package.json", "--branch", "main");
  await site.runIn("learning", "memory", "share", id);
  await visit(page, "queue?project=learning");
  await shows(page.locator("tbody"), "Learning from setup");
  await visit(page, "memories?project=learning");
  await shows(page.locator("tbody tr"), "learned");
  await follow(link(page, "Use pnpm, never npm"));
  await photograph(page, "learned");
  await shows(panel(page, "Fields"), /About\s+package\.json/, /Branch\s+main/, "a file in the repository");
  assert.deepEqual(await texts(panel(page, "Learned from").locator("pre")), [messages[1].content, messages[3].content]);
  await follow(link(page, "entry 3"));
  await shows(page.locator(".message[aria-current]"), "And never npm");
});
