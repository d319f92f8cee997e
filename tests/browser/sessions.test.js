// A session's windows, its breaks, its conversation, and searching what was said.

import assert from "node:assert/strict";
import {
  columns, filter, follow, link, panel, photograph, settled, shows, texts, turning, UNKNOWN_ID, visit,
} from "./browser.js";
import { suite } from "./suite.js";

const { post, check } = suite();

const say = (session, ...messages) => post(`/v1/sessions/${session}/entries`, { messages });
const user = (content) => ({ role: "user", content });
const build = (session, more) => post("/v1/contexts", { session, no_code: true, ...more });
const compact = (session) => post(`/v1/sessions/${session}/compact`, { keep: 1 });
const setTools = (session, ...names) =>
  post(`/v1/sessions/${session}/tools`, { definitions: names.map((name) => ({ name })) }, { method: "PUT" });
const exchange = (index) =>
  [{ role: "assistant", content: `Answer ${index}. ${"More. ".repeat(40)}` }, user(`Question ${index}`)];
const breaks = (page) => panel(page, "Compactions and other breaks");
const click = async (scope, name) => {
  await scope.getByRole("button", { name }).click();
  await settled(scope.page());
};

check("each window of a session has its own figures and a label", async (page) => {
  const [small, large] = [[], []];
  await say("two", user("Question"));
  for (let index = 0; index < 12; index++) {
    await say("two", ...exchange(index));
    small.push(await build("two", { form: "openai", agent: "scout", budget: 350 }));
    large.push(await build("two", { form: "openai", agent: "chief" }));
  }
  await build("two", { form: "text" });
  await visit(page, "sessions/two");
  const windows = page.getByRole("group", { name: "Windows" });
  assert.deepEqual(await texts(windows.getByRole("link")), ["text form", "openai form, agent chief", "openai form, agent scout"]);

  await follow(link(windows, "openai form, agent scout"));
  await photograph(page, "windows");
  const compacted = small.flatMap((turn, index) =>
    (turn.prefix_break ? [`${small[index - 1].tokens} → ${turn.tokens} tokens`] : []));
  assert.ok(compacted.length >= 2);
  await shows(page.locator(".figures"), new RegExp(`Compactions\\s+${compacted.length}$`), "over 12 turns", /0–\d+ archived/);
  await shows(breaks(page), ...compacted.slice(-5));

  await follow(link(windows, "openai form, agent chief"));
  await shows(page.locator(".figures"), /Compactions\s+0$/, "none archived", large.at(-1).tokens.toLocaleString("en"));
  await shows(breaks(page), "None in these turns");
});

for (const form of ["text", "anthropic"]) {
  check(`a break in the ${form} form names all of its causes, and its place`, async (page) => {
    const id = `both-${form}`;
    await setTools(id, "read");
    await say(id, user("Question"), ...exchange(1));
    await build(id, { form });
    await say(id, ...exchange(2));
    await setTools(id, "read", "write");
    await compact(id);
    const { receipt } = await build(id, { form });
    await visit(page, `sessions/${id}`);
    assert.deepEqual(await texts(breaks(page).locator(".badge")), ["compaction", "tools"]);
    await follow(link(breaks(page), "Turn 2"));
    await shows(panel(page, "Request"), receipt);
    await photograph(page, `break-${form}`);
    assert.deepEqual(await texts(panel(page, "The cached prefix broke").locator(".badge")), ["compaction", "tools"]);
    await shows(panel(page, "The cached prefix broke"), form === "text" ? "line 4" : "tools[1]", "write");
  });
}

check("in the text form, the mark stands after as many tokens as it says", async (page) => {
  // Two sections that are sent as one piece, of which a compaction changes only the second.
  const scoped = (path, body, options) => post(`${path}?project=marks`, body, options);
  const prompt = { role: "system", content: "Réponds en français. 🥐" };
  await scoped("/v1/memories", { content: "Orders are in PostgreSQL" });
  await scoped("/v1/sessions/s/entries", { messages: [prompt, user("Orders?"), ...exchange(1)] });
  await scoped("/v1/sessions/s/goals", { goals: ["Ship it"] }, { method: "PUT" });
  for (const goal of ["Test it", "Sell it"]) {
    await scoped("/v1/contexts", { session: "s" });
    await scoped("/v1/sessions/s/entries", { messages: exchange(goal) });
    await scoped("/v1/sessions/s/goals", { goals: [goal] }, { method: "PUT" });
    await scoped("/v1/sessions/s/compact", { keep: 1 });
    const { receipt, reused_tokens } = await scoped("/v1/contexts", { session: "s" });
    await visit(page, `receipts/${receipt}?project=marks`);
    await shows(page.locator(".marker"), `after ${reused_tokens} tokens`);
    // A request of that text alone has as many tokens.
    const cached = await page.locator(".cached pre").textContent();
    const id = `/v1/sessions/${goal}/entries?project=counts`;
    await post(id, { messages: [{ role: "system", content: cached }] });
    assert.equal((await post("/v1/contexts?project=counts", { session: goal })).tokens, reused_tokens, cached);
  }
});

check("turns are numbered, and every break is listed and leads to its entry", async (page) => {
  for (let turn = 1; turn <= 104; turn++) {
    await say("long", user(`Question ${turn}`));
    if (turn === 3) await setTools("long", "read");
    await build("long");
  }
  await visit(page, "sessions/long");
  await shows(page.locator(".figures"), "over 104 turns");
  assert.equal(await columns(page).count(), 100);
  assert.match(await columns(page).first().getAttribute("aria-label"), /^Turn 5,/);
  await shows(breaks(page), "Turn 3", "tools");
  await follow(link(breaks(page), "after entry 2"));
  await shows(page.locator(".message[aria-current]"), "Question 3");
  await shows(page.locator(".message[aria-current] + .turn"), "Turn 3", "tools");
});

check("the pager counts entries as they are numbered, and Back returns to its page", async (page) => {
  await say("paged", ...Array.from({ length: 50 }, (_, index) => user(`Message ${index}`)));
  await visit(page, "sessions/paged");
  const entries = panel(page, "Conversation");
  await shows(entries, "30–49 of 50");
  await click(entries, "Previous");
  await follow(link(page, "Queue"));
  await turning(page, () => page.goBack());
  await shows(entries, "10–29 of 50");
  const numbers = await texts(entries.locator("small"));
  assert.deepEqual([numbers[0], numbers.at(-1)], ["10", "29"]);
});

check("a search covers every session, and leads to the entry", async (page) => {
  await say("monday", user("Hello"), user("The invoice printer jams"));
  await say("tuesday", user("Is the printer mended?"));
  await visit(page, "sessions");
  await filter(page, "Search", "printer");
  await photograph(page, "search");
  const found = async () => (await texts(panel(page, "Best matches").getByRole("link"))).sort();
  assert.deepEqual(await found(), ["monday, entry 0", "monday, entry 1", "tuesday, entry 0"]);
  await shows(page.locator("li", { hasText: "beside a match" }), "Hello");
  await filter(page, "In session", "monday");
  assert.deepEqual(await found(), ["monday, entry 0", "monday, entry 1"]);
  await follow(link(page, "monday, entry 1"));
  await shows(page.locator(".message[aria-current]"), "The invoice printer jams");
  await visit(page, "sessions?query=tuesday");
  await follow(link(panel(page, "With this id"), "tuesday"));
  await shows(panel(page, "Conversation"), "Is the printer mended?");
}, { expected: UNKNOWN_ID });

check("a coding agent's message shows its branch and files, and any other such field is passed over", async (page) => {
  await say("coding",
    { role: "assistant", content: "Done", metadata: { branch: "fix/carts", files: ["src/cart.rs"] } },
    { role: "user", content: "Thanks", metadata: { branch: 7, files: "none" } });
  await visit(page, "sessions/coding");
  assert.deepEqual(await texts(page.locator(".recorded code")), ["fix/carts", "src/cart.rs"]);
});
