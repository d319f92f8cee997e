// End users whose ids for memories and sessions clash, and erased receipts.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import {
  chooseProject, columns, filter, follow, inTab, launch, link, panel, photograph, shows, texts, turning, unfold, UNKNOWN_ID,
  visit,
} from "./browser.js";
import { ODD_ID } from "./seed.js";
import { Site } from "./site.js";

const [OWNER, SHOP, ANN] = ["a", "b", "c"].map((letter) => letter.repeat(32));
const tokens = `${OWNER}\n${SHOP} project=shop read-only\n${ANN} project=shop user=ann read-only\n`;
/** With a space at its end, which is part of an id. */
const ODD_USER = `${ODD_ID} `;
const site = new Site();
let browser, server, lobby;

const as = (user) => (user ? ["--user-id", user] : []);
const say = (user, session, text) => site.run("session", "append", session, "--role", "user", text, ...as(user));
const build = (user, session) => site.json("context", "build", "--session", session, ...as(user));

before(async () => {
  site.write("notes.txt", "Notes");
  await site.run("scan");
  for (const [user, word] of [[undefined, "everyone"], ["ann", "Ann"], [ODD_USER, "Odd"]]) {
    await site.run("memory", "add", `Address of ${word}`, "--id", "address", ...as(user));
    await say(user, "chat", `Hello from ${word}`);
    await build(user, "chat");
  }
  await say(undefined, "lobby", "Welcome");
  lobby = [];
  for (const user of [undefined, "ann", ODD_USER, undefined, "ann"]) lobby.push(await build(user, "lobby"));
  await site.run("memory", "add", "Invoice of Ann", "--project", "billing", ...as("ann"));
  server = await site.serve({ tokens });
  browser = await launch();
});

after(async () => {
  await browser?.close();
  await site.close();
});

function check(name, work, { token = OWNER, ...options } = {}) {
  test(name, () => inTab(browser, `${server.url.origin}/#token=${token}`, work, options));
}

const main = (page) => page.locator("main");
const field = (page, name) => page.locator(".sidebar").getByRole("textbox", { name });
const row = (page, user) => page.locator("[data-row]").filter({ has: page.getByTitle(user, { exact: true }) });
const users = async (page) =>
  [...new Set(await page.locator(".whose").evaluateAll((marks) => marks.map((mark) => mark.title)))].sort();
const short = ({ receipt }) => receipt.slice(-8);

async function choose(page, name, value) {
  await field(page, name).fill(value);
  await turning(page, () => page.keyboard.press("Enter"));
}

check("rows say whose they are, and open that user's page", async (page) => {
  for (const [user, word] of [["ann", "Ann"], [ODD_USER, "Odd"]]) {
    await visit(page, "memories");
    assert.deepEqual(await users(page), [ODD_USER, "ann"]);
    await follow(row(page, user).getByRole("link"));
    await shows(panel(page, "Content"), `Address of ${word}`);
    await shows(panel(page, "Fields"), `for user ${user.trim()}`);
    assert.equal(await field(page, "User").inputValue(), user);

    await visit(page, "sessions");
    await follow(link(row(page, user), "chat"));
    await shows(panel(page, "Conversation"), `Hello from ${word}`);

    await visit(page, "receipts");
    await photograph(page, "users");
    await follow(row(page, user).last().getByRole("link").first());
    await shows(panel(page, "Prompt"), `Hello from ${word}`);
    await follow(link(panel(page, "Included"), "address").first());
    await shows(panel(page, "Content"), `Address of ${word}`);

    await visit(page, "timeline?kind=element");
    await follow(link(await unfold(row(page, user), "added memory"), "Open the memory"));
    await shows(panel(page, "Content"), `Address of ${word}`);
  }
  await visit(page, "memories?user=ann");
  await follow(link(page, "Address of everyone"));
  await shows(panel(page, "Content"), "Address of everyone");
});

check("the chosen user stays in the address until the project changes", async (page) => {
  await choose(page, "User", ODD_USER);
  for (const section of ["Memories", "Receipts", "Sessions", "Timeline"]) {
    await follow(link(page, section));
    assert.deepEqual(await users(page), [ODD_USER], section);
  }
  await follow(link(page, "Files"));
  await page.getByRole("button", { name: "List them" }).click();
  await link(panel(page, "Still to generate"), "notes.txt").waitFor();
  await follow(link(page, "Memories"));
  await filter(page, "Search", "address");
  await shows(main(page), "Address of Odd");
  await choose(page, "User", "");
  assert.deepEqual(await users(page), [ODD_USER, "ann"]);

  await visit(page, "timeline?user=ann");
  assert.doesNotMatch(await main(page).innerText(), /Invoice of Ann/);
  await chooseProject(page, "billing");
  assert.equal(await field(page, "User").inputValue(), "");
  await choose(page, "User", "ann");
  await shows(main(page), "Invoice of Ann");
  assert.doesNotMatch(await main(page).innerText(), /Address of Ann/);
  await chooseProject(page, "");
  assert.ok(!(await field(page, "User").isEditable()));
});

check("the project's users are listed with what each has, which leads to it", async (page) => {
  await follow(link(page, "Users"));
  await photograph(page, "user-list");
  assert.deepEqual(await texts(page.locator("tbody td:first-child")), ["ann", ODD_USER.trim()]);
  const ann = page.locator("tbody tr").first();
  assert.deepEqual((await texts(ann.locator("td"))).slice(1, 5), ["1", "1", "3", "0"]);
  await follow(ann.getByRole("link").nth(2));
  await shows(page.locator("h1"), "Sessions");
  assert.deepEqual(await users(page), ["ann"]);
  await filter(page, "Search", "hello");
  await shows(main(page), "Hello from Ann");
  assert.doesNotMatch(await main(page).innerText(), /Hello from Odd/);
  await visit(page, "users?project=");
  await shows(main(page), "A user belongs to a project");
}, { expected: UNKNOWN_ID });

check("a short id finds a user's receipt", async (page) => {
  await page.evaluate((id) => (location.hash = `#/receipts/${id}`), short(lobby[1]));
  await panel(page, "Request").getByText(lobby[1].receipt).waitFor();
  assert.equal(await field(page, "User").inputValue(), "ann");
});

check("a shared session keeps each user's turns apart", async (page) => {
  const views = [["", 0, 3, "3 turns for end users"], ["?user=ann", 1, 4, "2 turns for no user"]];
  for (const [query, first, second, others] of views) {
    await visit(page, `sessions/lobby${query}`);
    assert.equal(await columns(page).count(), 2);
    await shows(main(page), "over 2 turns", others);
    await follow(columns(page).last());
    await shows(panel(page, "Request"), lobby[second].receipt, new RegExp(`Follows\\s+${short(lobby[first])}`));
    await visit(page, `receipts/${lobby[first].receipt}${query}`);
    assert.doesNotMatch(await panel(page, "Request").innerText(), /Follows/);
  }
});

check("a token that is bound to a user has that user fixed", async (page) => {
  assert.equal(await field(page, "User").inputValue(), "ann");
  assert.ok(!(await field(page, "User").isEditable()));
  for (const section of ["Memories", "Receipts", "Timeline", "Sessions"]) {
    await follow(link(page, section));
    assert.deepEqual(await users(page), ["ann"], section);
  }
  await follow(link(row(page, "ann"), "chat"));
  await shows(main(page), "Hello from Ann", "over 1 turn");
  await follow(link(page, "Users"));
  assert.deepEqual(await texts(page.locator("tbody td:first-child")), ["ann"]);
}, { token: ANN });

for (const [bound, token] of [["project", SHOP], ["user", ANN]]) {
  check(`a token that is bound to a ${bound} verifies the chain`, async (page) => {
    await shows(panel(page, "Chain"), "can verify the chain, but not follow it", "not verified yet");
    const { position } = await site.json("verify");
    await page.getByRole("button", { name: "Verify" }).click();
    await page.getByText(`verified to #${position}`).waitFor();
  }, { token });
}

check("an erased receipt says so, and has no figures", async (page) => {
  const turns = [];
  for (const text of ["One", "Two", "Three"]) {
    await say("cy", "talk", text);
    turns.push(await build("cy", "talk"));
  }
  const erase = ({ receipt }) => site.run("context", "forget", "--receipt", receipt, "--erase", ...as("cy"));
  const isSound = async () => assert.doesNotMatch(await main(page).evaluate((it) => it.getHTML()), /NaN|undefined|Infinity/);
  await erase(turns[1]);
  await visit(page, "receipts");
  const erased = page.locator("tbody tr", { hasText: short(turns[1]) });
  await shows(erased, /erased(\s+–){4}/);
  await follow(erased.getByRole("link"));
  await shows(main(page), "This receipt has been erased", /User\s+cy/);
  assert.doesNotMatch(await main(page).innerText(), /\bform\b/);
  assert.equal(await page.locator(".figures, .budget").count(), 0);

  await visit(page, `receipts/${turns[2].receipt}?user=cy`);
  await shows(main(page), "cannot be read whole");
  assert.doesNotMatch(await panel(page, "Request").innerText(), /Follows/);

  await visit(page, "sessions/talk?user=cy");
  await photograph(page, "erased");
  const reused = Math.round((100 * turns[2].reused_tokens) / (turns[0].tokens + turns[2].tokens));
  await shows(main(page), "× Erased", new RegExp(`Reused\\s+${reused}%\\s+over 2 turns, without 1 erased`));
  assert.match(await columns(page).nth(1).getAttribute("aria-label"), /: erased$/);
  assert.equal(await columns(page).nth(1).locator("[data-colour]").count(), 0);
  await isSound();

  await erase(turns[0]);
  await erase(turns[2]);
  await visit(page, "sessions/talk?user=cy&again");
  await shows(page.locator(".figures"), /Latest request\s+–\s+erased/, /Reused\s+–/, /Compactions\s+–/);
  await isSound();
});

check("an erased user's receipt borrows nothing from another", async (page) => {
  await say("dee", "talk", "Forget me");
  const { receipt } = await build("dee", "talk");
  await site.run("user", "forget", "dee", "--erase");
  await visit(page, `timeline?subject=${receipt}&kind=context`);
  await follow(link(await unfold(page, "built context"), "Open the receipt"));
  await shows(main(page), "This receipt has been erased");
  assert.deepEqual(await panel(page, "Request").locator("dd").allInnerTexts(), [receipt]);
});

check("sessions are listed a page at a time", async (page) => {
  const headers = { authorization: `Bearer ${OWNER}`, "content-type": "application/json" };
  const body = JSON.stringify({ messages: [{ role: "user", content: "Hello" }] });
  for (let index = 0; index < 51; index++) {
    const url = `${server.url.origin}/v1/sessions/chat/entries?project=crowd&user_id=u${index}`;
    const reply = await fetch(url, { method: "POST", headers, body });
    assert.equal(reply.status, 200, await reply.text());
  }
  await visit(page, "sessions?project=crowd");
  await shows(main(page), "50 of 51 sessions");
  await follow(link(page, "Older"));
  assert.deepEqual(await users(page), ["u0"]);
});

check("users' marks fit a phone", async (page) => {
  for (const path of ["memories", "receipts", "sessions", "timeline"]) {
    await visit(page, path);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390, path);
  }
}, { viewport: { width: 390, height: 800 } });
