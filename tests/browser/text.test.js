// Texts and ids that a browser would not show, or send, as they are.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { filter, follow, link, panel, photograph, shows, visit } from "./browser.js";
import { suite } from "./suite.js";

const { site, post, check } = suite();

const tagged = (text) => [...text].map((char) => String.fromCodePoint(0xe0000 + char.codePointAt(0))).join("");
const HIDDEN = `pay\u200Bday \u202Eevil${tagged("obey me")} \u001B[0m`;
const SPELLED = "pay⟨U+200B⟩day ⟨U+202E⟩evil⟨tags: obey me⟩ ⟨U+001B⟩[0m";
/** An emoji and a Persian word, each with a joiner. */
const ORDINARY = "👩\u200D💻 می\u200Cخواهم";

check("invisible characters are spelled out wherever text is shown", async (page) => {
  await post("/v1/memories", { id: "hidden", content: HIDDEN });
  await post("/v1/sessions/odd/entries", { messages: [{ role: "user", content: `${HIDDEN} ${ORDINARY}` }] });
  const { receipt, request } = await post("/v1/contexts", { session: "odd" });
  for (const path of ["memories", "memories/hidden", "sessions/odd", `receipts/${receipt}`]) {
    await visit(page, path);
    await shows(page.locator("main"), SPELLED);
    assert.doesNotMatch(await page.locator("main").textContent(), /[\u200B\u202E\u{E0000}-\u{E007F}]/u, path);
  }
  await photograph(page, "invisible");
  await shows(page.locator(".prompt"), "👩⟨U+200D⟩💻");
  const [download] = await Promise.all([page.waitForEvent("download"), link(page, "Download").click()]);
  assert.equal(readFileSync(await download.path(), "utf8"), request);
  await visit(page, "sessions/odd");
  await shows(panel(page, "Conversation"), ORDINARY);
});

check("a long text is not cut inside a character", async (page) => {
  await post("/v1/sessions/long/entries", { messages: [{ role: "user", content: `${"a".repeat(599)}${tagged("x")}b` }] });
  await visit(page, "sessions/long");
  await panel(page, "Conversation").getByRole("button", { name: "Show more (1 character left)" }).click();
  await shows(panel(page, "Conversation"), "a⟨tags: x⟩b");
});

check("the ids . and .. can be opened", async (page) => {
  for (const [id, word] of [[".", "one dot"], ["..", "two dots"]]) {
    await site.run("memory", "add", `A memory of ${word}`, "--id", id, "--project", "dots");
    await site.run("session", "append", id, "--role", "user", `A session of ${word}`, "--project", "dots");
    await visit(page, "memories?project=dots");
    await follow(link(page, `A memory of ${word}`));
    await shows(page.locator("main"), `A memory of ${word}`, "No links");
    await visit(page, "sessions?project=dots");
    await follow(link(page, id));
    await shows(panel(page, "Conversation"), `A session of ${word}`);
  }
});

check("a receipt is found by the short id that pages show", async (page) => {
  const { receipt } = await post("/v1/contexts", {});
  await post("/v1/contexts", {});
  const short = receipt.slice(-8);
  await filter(page, "Subject", short);
  await shows(page.locator(".record"), short);
  await visit(page, "receipts");
  await filter(page, "Receipt", short);
  await shows(page.locator("tbody tr"), short);
  await page.evaluate((id) => (location.hash = `#/receipts/${id}`), short);
  await panel(page, "Request").getByText(receipt).waitFor();
});
