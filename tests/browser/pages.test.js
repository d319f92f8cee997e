import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import {
  chooseProject, columns, filter, follow, inTab, launch, link, panel, photograph, settled, shows, texts, turning, unfold,
  UNKNOWN_ID, visit,
} from "./browser.js";
import { append, LONG_ERROR, MARKUP, ODD_ID, seed } from "./seed.js";
import { Site } from "./site.js";

const site = new Site();
let browser, server, seeded;

before(async () => {
  seeded = await seed(site);
  server = await site.serve();
  browser = await launch();
});

after(async () => {
  await browser?.close();
  await site.close();
});

const check = (name, work, options) => test(name, () => inTab(browser, server.link, work, options));
const main = (page) => page.locator("main");
const ids = (page) => page.locator("tbody code").allInnerTexts();

check("the timeline filters, opens a record, and verifies the chain only when asked", async (page) => {
  const asked = [];
  page.on("request", (request) => asked.push(request.url()));
  const head = await site.json("verify");
  await page.reload();
  await settled(page);
  await shows(panel(page, "Chain"), head.hash, "not verified yet");
  assert.equal(await page.locator(".record").first().getAttribute("data-position"), String(head.position));
  assert.ok(!asked.some((url) => url.includes("verification")));
  await page.getByRole("button", { name: "Verify" }).click();
  await page.getByText(`verified to #${head.position}`).waitFor();
  await photograph(page, "timeline");

  await page.getByLabel("A saved head").fill(`${head.position}:${"0".repeat(64)}`);
  await page.getByRole("button", { name: "Verify" }).click();
  await page.getByText("damaged", { exact: true }).waitFor();

  await filter(page, "Subject", "orders-db");
  await filter(page, "Kind", "link");
  assert.deepEqual(await texts(page.locator(".told")), ["linked orders-db depends_on backups", "linked orders-db uses migrate"]);
  await filter(page, "Until (UTC)", "2020-01-01");
  await shows(main(page), "No record passes these filters");
  await follow(link(page, "Clear"));
  await filter(page, "Kind", "context");
  const record = await unfold(page, "slow-checkout");
  await shows(record, "Previous", /Session\s+slow-checkout/);
  await follow(link(record, "Open the receipt"));
  await shows(main(page), seeded.turns.at(-1).receipt);
});

check("memories are listed, searched, and kept to their scope and project", async (page) => {
  await follow(link(page, "Memories"));
  await photograph(page, "memories");
  assert.ok(!(await ids(page)).includes("invoices"));
  await filter(page, "Scope", "task");
  assert.deepEqual(await ids(page), ["big-carts"]);
  await visit(page, "memories?status=superseded");
  assert.deepEqual(await ids(page), ["orders-mysql"]);
  await visit(page, "memories?type=skill");
  assert.deepEqual(await ids(page), ["migrate"]);
  await visit(page, "memories?tags=database");
  await filter(page, "Search", "where are orders stored");
  assert.deepEqual(await ids(page), ["orders-db"]);
  await visit(page, "memories?query=carts");
  await shows(main(page), "No memory matches");
  await filter(page, "Task", "timeouts");
  assert.deepEqual(await ids(page), ["big-carts"]);
  await chooseProject(page, "billing");
  await follow(link(page, "Invoices are sent monthly"));
  await shows(main(page), "served in billing");
}, { expected: UNKNOWN_ID });

check("a memory shows what each revision changed, its neighbours, and where it was served", async (page) => {
  await visit(page, "memories/orders-db");
  await photograph(page, "memory");
  assert.deepEqual(await texts(panel(page, "History").locator("del")), ["15", "1"]);
  assert.deepEqual(await texts(panel(page, "History").locator("ins")), ["16", "with two replicas", "0.9"]);
  await shows(panel(page, "History"), "supersedes orders-mysql");
  assert.deepEqual((await texts(page.locator(".edge text"))).sort(), ["depends on", "related to", "related to", "uses"]);
  const { receipts } = await site.json("context", "receipts", "--served", "orders-db", "--limit", "10");
  assert.ok(receipts.length > 0);
  assert.deepEqual(await ids(panel(page, "Served in")), receipts.map(({ receipt }) => receipt.slice(-8)));
  await follow(page.locator("a.node", { hasText: "Run a migration" }));
  await shows(main(page), "Staging first.");
  await visit(page, "memories/old-host");
  await shows(main(page), "forgotten", "Staging is on the old host");
});

check("a link to nothing is drawn as missing", async (page) => {
  await visit(page, "memories/backups");
  assert.match(await page.locator(".dangling").textContent(), /missing · runbook/);
}, { expected: /404.*elements\/runbook/ });

check("a receipt shows where the budget went, and what was left out and why", async (page) => {
  await follow(link(page, "Receipts"));
  await photograph(page, "receipts");
  await follow(link(page, seeded.plain.receipt.slice(-8)));
  assert.equal(await page.locator(".prompt pre").textContent(), seeded.plain.request);
  const shares = (await texts(page.locator(".budget .legend b"))).map((text) => Number(text.replace(",", "")));
  assert.equal(shares.reduce((sum, share) => sum + share), seeded.plain.budget);
  await shows(page.locator(".budget"), "Memories", "Frames", "Unused");
  await shows(panel(page, "Left out"), /cache-rumour\W+Its confidence is under/, /deploy-freeze\W+Its expiry had passed/);
  await shows(panel(page, "Included"), /src\/db.rs\W+its path was asked for/);

  await visit(page, `receipts/${seeded.turns[5].receipt}`);
  await photograph(page, "receipt");
  await shows(await unfold(page, "Differences from the request before"), /\+.*Are retries safe/);
  const compacted = seeded.turns.find(({ prefix_break }) => prefix_break === "compaction");
  await visit(page, `receipts/${compacted.receipt}`);
  await shows(main(page), "The cached prefix broke", "A compaction took it out of the window");
  // Only the tools and the system prompt outlive a compaction.
  assert.deepEqual(await texts(page.locator(".cached .badge")), ["definition", "definition", "system"]);
});

for (const form of ["text", "openai", "responses", "anthropic"]) {
  check(`a prompt in the ${form} form is exact, and marks the end of the cached prefix`, async (page) => {
    const id = `exact-${form}`;
    const build = (session, ...more) =>
      site.json("context", "build", "--session", session, "--for", form, "--project", "empty", ...more);
    const run = (...args) => site.run("session", ...args, "--project", "empty");
    // Parsing this and printing it again would change the number and the order of the keys.
    await run("tools", id, site.write("../tools.json", '[{"name":"t","input_schema":{"b":1.10,"2":"]\\",{"}}]'));
    await run("append", id, "--role", "user", "first question");
    await build(id);
    await run("append", id, "--role", "assistant", "first answer");
    await run("append", id, "--role", "user", "second question");
    // Another audience has a window of its own, so this is not the request before.
    await build(id, "--agent", "other");
    await run("fork", id, `${id}-fork`);
    for (const session of [`${id}-fork`, id]) {
      const { receipt } = await build(session);
      await visit(page, `receipts/${receipt}?project=empty`);
      if (form !== "text") await page.getByRole("button", { name: "Exact" }).click();
      const [cached, rest] = await page.locator(".prompt pre").allTextContents();
      assert.match(cached, /first question\W*(cache_control\W+type\W+ephemeral\W+)?$/);
      assert.match(rest, /first answer/);
      const shown = await site.run("context", "show", receipt, "--project", "empty");
      assert.equal(cached + rest, form === "text" ? shown : shown.trimEnd());
      const [download] = await Promise.all([page.waitForEvent("download"), link(page, "Download").click()]);
      assert.equal(readFileSync(await download.path(), "utf8"), cached + rest);
    }
  });
}

check("whole replies read as text, and a pop and what a form cannot carry are named", async (page) => {
  const run = (...args) => site.run("session", ...args, "--project", "empty");
  const add = (message) => run("append", "kinds", "--message", JSON.stringify(message));
  const build = () => site.json("context", "build", "--session", "kinds", "--for", "anthropic", "--project", "empty");
  await add({ role: "user", content: "When is high water?" });
  await add({ tools: [], output: [
    { type: "reasoning", id: "rs", summary: [{ type: "summary_text", text: "Look it up." }] },
    { type: "web_search_call", id: "ws", action: { query: "tides" } },
  ] });
  await add({ choices: [{ message: { role: "assistant", content: "At noon." } }] });
  await add({ role: "user", content: "A slip." });
  await build();
  await run("pop", "kinds");
  const { receipt } = await build();
  await visit(page, "sessions/kinds?project=empty");
  await shows(panel(page, "Conversation"), "Look it up.", '→ web_search_call({"query":"tides"})', "At noon.");
  await shows(main(page), /Popped\s+1, at revision 5/, "were taken back");
  await visit(page, `receipts/${receipt}?project=empty`);
  await shows(panel(page, "Left out"), "web_search_call, entry 1", "This form cannot carry it");
});

check("a session charts its turns, and shows its compactions, entries and tree", async (page) => {
  await follow(link(page, "Sessions"));
  await follow(link(page, "slow-checkout"));
  await photograph(page, "session");
  const heights = (colour) => columns(page).locator(`[data-colour=${colour}]`)
    .evaluateAll((blocks) => blocks.map((block) => block.height.baseVal.value));
  const [reused, fresh] = [await heights("reused"), await heights("new")];
  const scale = seeded.turns[0].tokens / fresh[0];
  assert.deepEqual(
    reused.map((height, turn) => [Math.round(height * scale), Math.round((height + fresh[turn]) * scale)]),
    seeded.turns.map((turn) => [turn.reused_tokens, turn.tokens]));
  assert.equal(await page.locator(".break").count(), seeded.turns.filter((turn) => turn.prefix_break).length);
  await shows(panel(page, "Compactions and other breaks"), /[\d,]+ → [\d,]+ tokens\s+[\d:]+\s+compaction/);
  await shows(panel(page, "Context tree"), "Fix checkout timeouts", "large_cart timed out", "migrate");
  await shows(panel(page, "Conversation"), "After the migration has run on staging.");
  await panel(page, "Conversation").getByRole("button", { name: "Previous" }).click();
  await panel(page, "Conversation").getByText("Does the stock check share that pool?").waitFor();
  await columns(page).last().press("ArrowLeft");
  await turning(page, () => page.keyboard.press("Enter"));
  await shows(main(page), seeded.turns.at(-2).receipt);
});

check("files are fresh, stale or missing", async (page) => {
  await follow(link(page, "Files"));
  await photograph(page, "files");
  await shows(panel(page, "Text files"), /Stale\s+1\b/, /No frame\s+1\b/);
  await filter(page, "State", "missing");
  assert.deepEqual(await ids(page), ["src/legacy.rs"]);
  await filter(page, "State", "stale");
  assert.deepEqual(await ids(page), ["./", "src/", "src/stock.rs"]);
  await visit(page, "files?writer=outline");
  await page.getByRole("button", { name: "List them" }).click();
  await link(panel(page, "Still to generate"), "src/refund.rs").waitFor();
  await follow(link(page, "src/db.rs"));
  await unfold(page, "Differences from the frame before");
  assert.deepEqual(await texts(page.locator("ins")), ["Never call it in a transaction."]);
  await shows(await unfold(page, "Receipts that served it"), seeded.plain.receipt.slice(-8));
  await photograph(page, "file");
});

check("the queue says what holds it up, and keeps itself up to date", async (page) => {
  await follow(link(page, "Queue"));
  await photograph(page, "queue");
  await shows(main(page), "Provider local is paused", "No worker is running", /failed\s+src\/db.rs/);
  await shows(page.locator("tbody"), LONG_ERROR);
  await shows(page.locator(".notice").first(), LONG_ERROR);
  await filter(page, "State", "queued");
  await shows(page.locator("tbody"), "src/refund.rs");
  await site.run("queue", "cancel", "--all");
  await page.getByText("No job is queued").waitFor();
});

check("stored markup is shown as text on every page", async (page) => {
  const odd = encodeURIComponent(ODD_ID);
  const pages = [
    "memories", `memories/${odd}`, "memories?query=beware", "receipts", `receipts/${seeded.odd.receipt}`,
    `sessions/${odd}`, "sessions?query=alert",
    "files", `files/${encodeURIComponent("<b data-injected>.txt")}`, "queue", `timeline?subject=${odd}`,
  ];
  for (const path of pages) {
    await visit(page, path);
    await shows(main(page), "<script>alert(1)</script>");
  }
  await follow(link(await unfold(page, "added memory"), "Open the memory"));
  await shows(main(page), ODD_ID, `Beware ${MARKUP}`);
}, { expected: UNKNOWN_ID });

check("the policy stops a script that tries to make markup", async (page) => {
  const attempt = page.evaluate(() => document.createRange().createContextualFragment("<p>"));
  await assert.rejects(attempt, /TrustedHTML/);
  const headers = (await fetch(server.url.origin)).headers;
  assert.match(headers.get("content-security-policy"), /^default-src 'none'; script-src 'self'; style-src 'self';/);
  assert.equal(headers.get("x-content-type-options"), "nosniff");
}, { expected: /TrustedHTML|violated require-trusted-types-for/ });

check("erased text is gone from the receipt and the timeline", async (page) => {
  await site.run("memory", "add", "The gate code is 4711", "--id", "gate");
  await append(site, "visit", { role: "user", content: "What is the gate code?" });
  const { receipt, request } = await site.json("context", "build", "--session", "visit");
  assert.match(request, /code is 4711/);
  await site.run("memory", "forget", "gate", "--erase");
  await visit(page, `receipts/${receipt}`);
  await shows(main(page), "has since been erased", "[erased]");
  assert.doesNotMatch(await main(page).innerText(), /code is 4711/);
  await site.run("session", "forget", "visit", "--erase");
  await turning(page, () => page.evaluate(() => (location.hash += "?again")));
  await shows(page.locator(".prompt"), "[erased]");
  await visit(page, "timeline?kind=element");
  assert.doesNotMatch(await (await unfold(page, "[erased]")).innerText(), /code is 4711/);
});

check("what does not exist is explained", async (page) => {
  for (const section of ["memories", "receipts", "sessions", "calls", "files"]) {
    await visit(page, `${section}/nothing`);
    await shows(page.getByRole("alert"), /nothing/i);
    assert.doesNotMatch(await page.getByRole("alert").innerText(), /\/v1\//);
  }
  await visit(page, "timeline?kind=nothing");
  await shows(page.getByRole("alert"), "the kinds are");
  await visit(page, "nothing/%");
  await shows(main(page), "There is no such page");
}, { expected: /status of 40[04].*nothing/ });

check("the keyboard reaches sections, filters and rows", async (page) => {
  const press = (key) => page.keyboard.press(key);
  await turning(page, () => press("2"));
  await press("/");
  await page.keyboard.type("pool 16 connections");
  await turning(page, () => press("Enter"));
  assert.equal(await page.locator(":focus").getAttribute("name"), "query");
  for (const key of ["Escape", "j", "j", "k"]) await press(key);
  await turning(page, () => press("Enter"));
  assert.equal(await page.locator("h1").innerText(), "pool-size");
  await press("?");
  await shows(page.getByRole("dialog"), "Go to a section");
  await press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
}, { expected: UNKNOWN_ID });

check("it follows the system's theme until the user chooses one", async (page) => {
  const isDark = async () =>
    Number(/\d+/.exec(await page.evaluate(() => getComputedStyle(document.body).backgroundColor))) < 128;
  await visit(page, `receipts/${seeded.turns[1].receipt}`);
  await photograph(page, "dark");
  assert.ok(await isDark());
  await page.getByRole("button", { name: "Theme: system" }).click();
  await page.reload();
  await settled(page);
  assert.ok(!(await isDark()));
}, { colorScheme: "dark" });

check("no page is wider than a phone", async (page) => {
  const items = ["memories/orders-db", `receipts/${seeded.turns[1].receipt}`, "sessions/slow-checkout"];
  for (const path of ["memories", "receipts", "sessions", "calls", "users", "files", "queue", ...items, "timeline"]) {
    await visit(page, path);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390, path);
  }
  await photograph(page, "phone");
}, { viewport: { width: 390, height: 800 } });
