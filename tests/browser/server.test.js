// Tokens, the timeline, a server that goes away, and long logs. Each test has a store of its own.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import {
  chooseProject, filter, follow, inTab, launch, link, panel, photograph, projectList, settled, shows, texts, turning, visit,
} from "./browser.js";
import { Site } from "./site.js";

const [OWNER, GUEST] = ["a".repeat(32), "b".repeat(32)];
const tokens = `${OWNER}\n${GUEST} name=guest project=billing read-only\n`;
let browser;

before(async () => (browser = await launch()));
after(() => browser?.close());

function check(name, work, options) {
  test(name, async (t) => {
    const site = new Site();
    t.after(() => site.close());
    const server = await site.serve({ tokens });
    await inTab(browser, `${server.url.origin}/#token=${OWNER}`, (page) => work(page, site, server), options);
  });
}

const positions = (page) => page.locator(".record").evaluateAll((rows) => rows.map((row) => Number(row.dataset.position)));
const downFrom = (first, length) => Array.from({ length }, (_, index) => first - index);

/** Writes a record for each of `total` memories. */
async function write(server, total) {
  const headers = { authorization: `Bearer ${OWNER}`, "content-type": "application/json" };
  const writer = async () => {
    while (total-- > 0) {
      const body = JSON.stringify({ content: `Fact ${crypto.randomUUID()}` });
      const reply = await fetch(`${server.url.origin}/v1/memories`, { method: "POST", headers, body });
      assert.equal(reply.status, 200, await reply.text());
    }
  };
  await Promise.all(Array.from({ length: 16 }, writer));
}

check("the link signs in, and leaves no token in an address", async (page) => {
  const asked = [];
  page.on("request", (request) => asked.push(request.url()));
  await page.reload();
  await settled(page);
  await shows(page.locator("h1"), "Timeline");
  assert.ok([page.url(), ...asked].every((url) => !url.includes(OWNER)));
  assert.deepEqual(await page.evaluate(() => [localStorage.length, document.cookie]), [0, ""]);
  await page.goBack();
  assert.equal(page.url(), "about:blank");
});

check("without a token there is a form, which keeps the page that was asked for", async (page, _, server) => {
  await visit(page, "queue");
  await follow(page.getByRole("button", { name: "Sign out" }));
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  await page.getByLabel("Token").fill("wrong");
  await follow(page.getByRole("button", { name: "Sign in" }));
  await shows(page.getByRole("alert"), "does not know that token");
  await photograph(page, "sign-in");
  await page.getByLabel("Token").fill(`${server.url.origin}/#token=${OWNER}`);
  await follow(page.getByRole("button", { name: "Sign in" }));
  await shows(page.locator("h1"), "Queue");
}, { expected: /401.*v1\/token/ });

check("a token that is bound to a project is shown that project, and asks for nothing else", async (page, site) => {
  await site.run("memory", "add", "Invoices are monthly", "--project", "billing");
  await site.run("memory", "add", "Orders are in PostgreSQL");
  await turning(page, () => page.evaluate((token) => (location.hash = `#token=${token}`), GUEST));
  await shows(page.locator("main"), "can verify the chain, but not follow it", "Invoices are monthly");
  assert.deepEqual(await positions(page), [1]);
  for (const [section, text] of [["Memories", "1 of 1 element"], ["Files", "cannot read the workspace"], ["Queue", "No jobs"]]) {
    await follow(link(page, section));
    await shows(page.locator("main"), text);
  }
});

check("each page of an empty store says how to fill it", async (page) => {
  await shows(page.locator("main"), "The log is empty");
  await photograph(page, "empty");
  const advice = {
    Memories: "memory add", Receipts: "context build", Sessions: "session append", Files: "scan", Queue: "context generate",
    Calls: "call record", Users: "memory add --user-id",
  };
  for (const [section, command] of Object.entries(advice)) {
    await follow(link(page, section));
    await shows(page.locator("main"), `annal ${command}`);
  }
});

check("the timeline follows other processes, pauses, and misses nothing across a restart", async (page, site, server) => {
  await site.run("memory", "add", "one");
  await page.getByText('"one"').waitFor();
  await page.getByRole("button", { name: "Pause" }).click();
  await site.run("memory", "add", "two");
  await page.getByText("paused, 1 new").waitFor();
  assert.deepEqual(await positions(page), [1]);
  await page.getByRole("button", { name: "Resume" }).click();
  await server.stop();
  await page.getByText("reconnecting").waitFor();
  await site.run("memory", "add", "three");
  await site.serve({ tokens, port: server.url.port });
  await page.getByText('"three"').waitFor();
  assert.deepEqual(await positions(page), [3, 2, 1]);

  await filter(page, "Kind", "entry");
  await site.run("memory", "add", "four");
  await site.run("session", "append", "chat", "--role", "user", "five");
  await page.locator(".record").waitFor();
  assert.deepEqual(await positions(page), [5]);
}, { expected: /net::ERR_/ });

check("a page says when the server is gone, and can try again", async (page, site, server) => {
  await visit(page, "sessions");
  await server.stop();
  await visit(page, "memories");
  await shows(page.getByRole("alert"), "The server did not answer");
  await site.serve({ tokens, port: server.url.port });
  await page.getByRole("button", { name: "Try again" }).click();
  await page.getByText("No memories in this project").waitFor();
}, { expected: /net::ERR_/ });

check("a flood of records leaves a bounded list, and older pages follow without a gap", async (page, _, server) => {
  await write(server, 300);
  await page.locator('[data-position="300"]').waitFor();
  assert.deepEqual(await positions(page), downFrom(300, 200));
  await follow(link(page, "Older"));
  assert.deepEqual(await positions(page), downFrom(100, 50));
  await follow(link(page, "Older"));
  assert.deepEqual(await positions(page), downFrom(50, 50));
  assert.equal(await link(page, "Older").count(), 0);

  await visit(page, "memories");
  const first = await page.locator("tbody .title").allInnerTexts();
  await follow(link(page, "Older"));
  assert.equal(new Set([...first, ...(await page.locator("tbody .title").allInnerTexts())]).size, 100);
});

check("records that arrive all at once leave no gap either", async (page, site) => {
  await page.getByRole("button", { name: "Pause" }).click();
  const facts = Array.from({ length: 260 }, (_, index) => ({ content: `Fact ${index}` }));
  await site.run("memory", "import", site.write("../facts.json", JSON.stringify(facts)));
  await page.getByText("paused, 260 new").waitFor();
  await page.getByRole("button", { name: "Resume" }).click();
  await shows(page.locator(".pager"), "200 records, back to #61");
  await follow(link(page, "Older"));
  assert.deepEqual(await positions(page), downFrom(60, 50));
});

check("a page that keeps itself up to date says when it cannot", async (page, site, server) => {
  for (const section of ["queue", "timeline"]) {
    await visit(page, section);
    await server.stop();
    await page.getByText("Not up to date.").waitFor();
    server = await site.serve({ tokens, port: server.url.port });
    await page.getByText("Not up to date.").waitFor({ state: "detached" });
  }
}, { expected: /net::ERR_/ });

check("the timeline narrows to a project that is chosen from a list", async (page, site) => {
  await site.run("memory", "add", "Orders");
  await site.run("memory", "add", "Invoices", "--project", "billing");
  await site.run("memory", "add", "Everywhere", "--scope", "global");
  await page.reload();
  await settled(page);
  assert.deepEqual(await positions(page), [1]);
  await chooseProject(page, "billing");
  assert.deepEqual(await texts(projectList(page).locator("option")), ["(none)", "billing", "shop"]);
  assert.deepEqual(await positions(page), [2]);
  await chooseProject(page, "");
  await site.run("memory", "add", "Refunds");
  await site.run("memory", "add", "Anywhere", "--scope", "global");
  await page.getByText('"Anywhere"').waitFor();
  assert.deepEqual(await positions(page), [5, 3]);
  await filter(page, "Projects", "all");
  assert.deepEqual(await positions(page), [5, 4, 3, 2, 1]);
});

check("a position can be typed as pages write it", async (page, _, server) => {
  await write(server, 3);
  for (const [typed, expected] of [["#2", [2, 1]], ["1,000", [3, 2, 1]], ["0", []]]) {
    await filter(page, "Up to position", typed);
    assert.deepEqual(await positions(page), expected, typed);
  }
  await filter(page, "Up to position", "soon");
  await shows(page.locator("main"), "soon is not a position");
});

check("a verification gives a head to save, and says when a saved one matches", async (page, site) => {
  await site.run("memory", "add", "one");
  await page.getByRole("button", { name: "Verify" }).click();
  const head = await panel(page, "Chain").locator(".whole").innerText();
  assert.equal(head, `1:${(await site.json("verify")).hash}`);
  assert.doesNotMatch(await panel(page, "Chain").innerText(), /matches/);
  await site.run("memory", "add", "two");
  await page.getByLabel("A saved head").fill(` ${head} `);
  await filter(page, "Kind", "element");
  assert.equal(await page.getByLabel("A saved head").inputValue(), ` ${head} `);
  await page.getByRole("button", { name: "Verify" }).click();
  await page.getByText("The saved head matches. Nothing up to record #1 was cut").waitFor();
  await photograph(page, "verified");
});

check("a rare filter searches a stretch of a long log, and the rest on request", async (page, site) => {
  const needle = { id: "needle", content: "The needle", author: "tailor" };
  await site.run("memory", "import", site.write("../needle.json", JSON.stringify(needle)));
  const hay = Array.from({ length: 4200 }, (_, index) => ({ content: `Hay ${index}` }));
  await site.run("memory", "import", site.write("../hay.json", JSON.stringify(hay)));
  // A clock that leaps with each reply, so that the page's patience ends after the first.
  await page.evaluate(() => {
    let now = 0;
    const { fetch } = window;
    performance.now = () => now;
    window.fetch = (url, options) => fetch(url, options).finally(() => url.startsWith("/v1/log") && (now += 1000));
  });
  // Subjects have an index, and authors have none.
  await visit(page, "timeline?subject=needle");
  assert.deepEqual(await positions(page), [1]);
  await visit(page, "timeline?author=tailor");
  await shows(page.locator("main"), "Nothing in this stretch");
  await page.getByRole("button", { name: "Search further back" }).click();
  await page.locator(".record").waitFor();
  assert.deepEqual(await positions(page), [1]);
});

check("a hub draws its strongest neighbours, and lists the rest", async (page, site) => {
  const spokes = Array.from({ length: 60 }, (_, index) => ({ content: `Spoke ${index}`, related_to: ["hub"] }));
  await site.run("memory", "import", site.write("../all.json", JSON.stringify([{ id: "hub", content: "Hub" }, ...spokes])));
  await visit(page, "memories/hub");
  assert.equal(await page.locator("a.node").count(), 8);
  await page.getByText("List 60 links, of which the strongest 8 are drawn").click();
  await page.getByText("1–25 of 60").waitFor();
});
