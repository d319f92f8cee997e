// Frames beside the disk, and the lines of files that contexts held.

import assert from "node:assert/strict";
import { chooseProject, follow, link, panel, photograph, shows, texts, visit } from "./browser.js";
import { MARKUP } from "./seed.js";
import { suite } from "./suite.js";

const { site, check } = suite();

check("a stale note is listed beside a fresh outline of its file", async (page) => {
  site.write("db.rs", "pub fn open() {}\n");
  await site.run("context", "put", "--path", "db.rs", "Owns the pool.");
  site.write("db.rs", "pub fn connect() {}\n");
  await site.run("scan");
  await site.run("context", "generate", "--path", "db.rs");
  await visit(page, "files?state=stale");
  await shows(page.locator("tbody tr"), /db\.rs\s+stale\s+Owns the pool\./);
  await visit(page, "files?state=fresh");
  await shows(page.locator("tbody tr"), /db\.rs\s+fresh\s+.*connect/);
});

check("another project's frames are not judged against the server's folder", async (page) => {
  site.write("../billing/annal.toml", 'project = "billing"\n');
  site.write("../billing/tax.rs", "pub fn rate() {}\n");
  await site.runIn("billing", "context", "put", "--path", "tax.rs", "Knows the rates.");
  await visit(page, "files");
  // The list is read again when it is about to be used.
  await page.locator(".sidebar select").focus();
  await chooseProject(page, "billing");
  const isUnjudged = async () => {
    await shows(page.locator("main"), "cannot tell whether these frames are fresh", "Knows the rates.");
    assert.equal(await page.locator("main :is(.badge, .bar)").count(), 0);
  };
  await isUnjudged();
  await follow(link(page, "tax.rs"));
  await isUnjudged();
  await chooseProject(page, "");
  await shows(page.locator("main"), "Files belong to a project");
});

check("an excerpt has its lines, numbered and as they were served", async (page) => {
  const filler = Array.from({ length: 150 }, (_, index) => `    pub fn other_${index}() {}`);
  const lines = ["impl Stock {", ...filler, "    pub fn reserve_cart() {", `        // ${MARKUP}`, "    }", "}"];
  site.write("stock.rs", `${lines.join("\n")}\n`);
  const { receipt, included } = await site.json("context", "build", "reserve_cart", "--budget", "400");
  const [first, last] = included.find(({ kind }) => kind === "excerpt").lines;
  site.write("stock.rs", "// Gone\n");
  await visit(page, `receipts/${receipt}`);
  await photograph(page, "excerpts");
  await shows(panel(page, "Included"), `stock.rs:${first}–${last}`);
  const excerpt = panel(page, "Excerpts").locator("li").first();
  const shown = await excerpt.locator(".lines > div").evaluateAll((rows) =>
    rows.map(({ children: [number, text] }) => [Number(number.textContent), text.textContent]));
  const numbers = [1, ...Array.from({ length: last - first + 1 }, (_, index) => first + index)];
  assert.deepEqual(shown, numbers.map((number) => [number, lines[number - 1]]));
  await follow(link(excerpt, "Where else it was served"));
  assert.deepEqual(await texts(page.locator("tbody code")), [receipt.slice(-8)]);
});
