// Calls through the gateway, to a provider on loopback that answers as it is told.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after } from "node:test";
import { columns, filter, follow, link, panel, photograph, shows, texts, unfold, visit } from "./browser.js";
import { MARKUP } from "./seed.js";
import { suite } from "./suite.js";

let answer;
const provider = createServer((request, reply) => request.resume().on("end", () =>
  reply.writeHead(answer.error ? 400 : 200, { "content-type": "application/json" }).end(JSON.stringify(answer))));
after(() => provider.close());

const { site, post, check } = suite(async (site) => {
  await once(provider.listen(0, "127.0.0.1"), "listening");
  site.write("../store/config.toml", `
    [providers.local]
    provider_type = "openai"
    endpoint = "http://127.0.0.1:${provider.address().port}/v1"
    api_key_env = "ANNAL_TEST_KEY"
    prices.small = { input = 10.0, cached_input = 1.0, output = 100.0 }
    [providers.claude]
    provider_type = "anthropic"
    endpoint = "http://127.0.0.1:${provider.address().port}"
    api_key_env = "ANNAL_TEST_KEY"`);
}, seed);

/** A client that sends its whole history each time, with its tools last and spaces in its JSON. */
function client(session, headers) {
  const request = { model: "small", messages: [{ role: "system", content: "You keep the shop. Today is Monday." }], tools: [] };
  async function ask(question, said, prompt_tokens, cached_tokens) {
    const message = { role: "assistant", content: said };
    const usage = { prompt_tokens, completion_tokens: 20, prompt_tokens_details: { cached_tokens } };
    answer = said
      ? { id: crypto.randomUUID(), choices: [{ message, finish_reason: "stop" }], usage }
      : { error: { message: MARKUP } };
    request.messages.push({ role: "user", content: question });
    await post("/gateway/local/v1/chat/completions", JSON.stringify(request, null, 1),
      { headers: { "x-annal-session": session, ...headers } });
    request.messages.push(message);
  }
  return { request, ask };
}

const tool = (name) => ({ type: "function", function: { name, parameters: { type: "object" } } });

async function seed() {
  const { request, ask } = client("support");
  request.tools.push(tool("find_order"));
  await ask("Where is my order?", "It left the depot today.", 1000, 0);
  await ask("When will it come?", `On Friday. ${MARKUP}`, 1100, 1000);
  request.messages[0].content = "You keep the shop. Today is Tuesday.";
  await ask("Can it come sooner?", "Not with this carrier.", 1200, 0);
  await ask("Then cancel it.", "It is cancelled.", 1300, 1200);
  request.tools.push(tool("refund"));
  await ask("And my money?", "It is on its way.", 1400, 100);
  await ask("Thank you.", "You are welcome.", 1500, 1400);
  await ask("One more thing.", "Yes?", 1600, 0);
  await assert.rejects(client("faulty", { "x-annal-user": "ann" }).ask("Hello"));
}

check("a session is a conversation, with each call's request, reply, tokens and cost in its place", async (page) => {
  await visit(page, "sessions/support");
  const conversation = panel(page, "Conversation");
  await shows(conversation,
    /When will it come\?\s+Turn 2\b[^]*?small 1,100 in, 1,000 cached, 20 out · cost 0\.004\b.*\s+assistant\s+4\s+On Friday/);
  const call = await unfold(conversation, "1,100 in");
  await photograph(page, "conversation");
  await shows(call, /Request[^]*find_order[^]*When will it come\?\s+Reply\s+On Friday\./, MARKUP);
  const { cost } = await site.json("call", "usage", "--session", "support");
  await shows(page.locator(".figures"), new RegExp(`${cost.toPrecision(3)}\\s+7 calls`), /Latest request\s+1,600/);

  await follow(link(call, "Open the call"));
  await photograph(page, "call");
  await shows(page.locator(".figures"), /1,100\s+91% cached/, /Output tokens\s+20/, /Cost\s+0\.004\b/);
  await shows(panel(page, "Reply"), `On Friday. ${MARKUP}`);
  await follow(panel(page, "Call").getByRole("link").last());
  await shows(panel(page, "Calls").locator("tbody tr"), "1,100");
  assert.deepEqual(await texts(page.locator(".cached .badge")), ["definition", "system", "user"]);
});

check("the charts have the provider's figures for each turn", async (page) => {
  await visit(page, "sessions/support");
  await photograph(page, "session-calls");
  const measure = (chart, selector, attribute) => columns(page, chart).locator(selector)
    .evaluateAll((shapes, name) => shapes.map((shape) => Number(shape.getAttribute(name))), attribute);
  const scaled = (values, first) => values.map((value) => Math.round((value * first) / values[1]));
  assert.deepEqual(scaled(await measure("Tokens per turn", "[data-colour=reused]", "height"), 1000),
    [0, 1000, 0, 1200, 100, 1400, 0]);
  assert.deepEqual(scaled(await measure("Cost per turn", "[data-colour]", "height"), 40), [120, 40, 140, 42, 151, 44, 180]);
  const points = await measure("Cache reuse per turn", "[data-colour=provider]", "cy");
  assert.deepEqual(scaled(points.map((y) => points[0] - y), 90.9), [0, 91, 0, 92, 7, 93, 0]);
});

check("where a client broke its own prefix, the session says why", async (page) => {
  await visit(page, "sessions/support");
  const breaks = panel(page, "Compactions and other breaks");
  assert.deepEqual(await texts(breaks.locator("b")), ["Turn 7", "Turn 5", "Turn 3"]);
  assert.deepEqual(await texts(breaks.locator(".badge")), ["cache miss", "tools", "system prompt"]);
  await follow(link(breaks, "Turn 3"));
  await photograph(page, "recorded");
  const broke = panel(page, "The cached prefix broke");
  await shows(broke, "messages[0]");
  assert.deepEqual([await texts(broke.locator("del")), await texts(broke.locator("ins"))], [["Monday"], ["Tuesday"]]);
});

check("calls are added up and filtered, and a failed one shows its error", async (page) => {
  await follow(link(page, "Calls"));
  await photograph(page, "calls");
  await shows(page.locator(".figures"), /Calls\s+8\s+1 without usage/, /9,100\s+41% cached/, /Output tokens\s+140/);
  await shows(panel(page, "Models"), /small\s+8\s+9,240/);
  await follow(columns(page, "Tokens per day").last());
  assert.ok(await panel(page, "Newest first").locator("tbody tr").count() > 0);
  await follow(link(page, "Clear"));
  await filter(page, "Status", "failed");
  await follow(link(page, "small"));
  await shows(page.locator("main"), "user ann", /HTTP status\s+400/, "no usage");
  await shows(panel(page, "Reply"), MARKUP);
});

check("a breakpoint that moves is no break, and another model or an edited message is one", async (page) => {
  const marked = (text) => ({ role: "user", content: [{ type: "text", text, cache_control: { type: "ephemeral" } }] });
  const said = (...all) => all.map((content, index) => ({ role: index % 2 ? "assistant" : "user", content }));
  const requests = [
    ["large", [marked("One")], []],
    ["large", [...said("One", "Yes"), marked("Two")], []],
    ["larger", [...said("One", "Yes", "Two", "Yes"), marked("Three")], ["model"]],
    ["larger", [...said("One", "Yes", "Two", "Yes"), marked("Four")], ["history"]],
  ];
  for (const [index, [model, messages, causes]] of requests.entries()) {
    answer = { id: `m${index}`, type: "message", role: "assistant", content: [{ type: "text", text: "Yes" }] };
    await post("/gateway/claude/v1/messages", { model, messages, system: "Agree.", stop_sequences: ["END"] });
    const [{ receipt }] = (await site.json("call", "list", "--limit", "1")).calls;
    await visit(page, `receipts/${receipt}`);
    assert.deepEqual(await texts(panel(page, "The cached prefix broke").locator(".badge")), causes);
    if (index === 1) assert.deepEqual(await texts(page.locator(".cached pre")), ["Agree.", "One"]);
  }
  await shows(panel(page, "The cached prefix broke"), /messages\[4\]\s+Was\s+Three\s+Now\s+Four/);
});

check("a call with a built context shows that context, until it is erased", async (page) => {
  await post("/v1/memories", { content: "Refunds take a week" });
  await client("managed", { "x-annal-budget": "2000" }).ask("How long do refunds take?", "A week.", 60, 0);
  const [{ id }] = (await site.json("call", "list", "--session", "managed")).calls;
  await visit(page, `calls/${id}`);
  await shows(page.locator("main"), "Refunds take a week", "Built within 2,000 tokens");
  await site.run("call", "forget", id, "--erase");
  await visit(page, "sessions/managed");
  await shows(await unfold(panel(page, "Conversation"), "60 in"), "The request has been erased", "There is no reply");
});

check("a session lists changed tools, another model and an edited message, though nothing was cached", async (page) => {
  const { request, ask } = client("uncached");
  const say = (question) => ask(question, "Yes", 100, 0);
  await say("One");
  await say("Two");
  request.tools.push(tool("refund"));
  await say("Three");
  await say("Four");
  request.model = "large";
  await say("Five");
  request.messages.length = 3;
  await say("Two, edited");
  await say("Three, edited");
  await visit(page, "sessions/uncached");
  const breaks = panel(page, "Compactions and other breaks");
  assert.deepEqual(await texts(breaks.locator("b, .badge")), ["Turn 5", "model", "Turn 3", "tools"]);
  assert.equal(await columns(page).locator(".break").count(), 2);
  await follow(page.locator(".notice", { hasText: "1 fork" }).getByRole("link"));
  assert.deepEqual(await texts(breaks.locator("b, .badge")), ["Turn 1", "history"]);
  await shows(await unfold(breaks, "The first difference"), "messages[3]", "Two, edited");
});

check("another model breaks the prefix of a built context too", async (page) => {
  const { request, ask } = client("switched", { "x-annal-budget": "2000" });
  await ask("One", "Yes", 100, 50);
  request.model = "large";
  await ask("Two", "Yes", 120, 0);
  await visit(page, "sessions/switched");
  assert.deepEqual(await texts(panel(page, "Compactions and other breaks").locator("b, .badge")), ["Turn 2", "model"]);
});

check("the timeline names a call by its start and its end", async (page) => {
  await visit(page, "timeline?kind=call&subject=support");
  assert.deepEqual([...new Set(await texts(page.locator(".record .kind")))], ["call.ended", "call.started"]);
});

check("calls fit a phone", async (page) => {
  const [{ id }] = (await site.json("call", "list", "--session", "support")).calls;
  for (const path of ["calls", `calls/${id}`, "sessions/support"]) {
    await visit(page, path);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390, path);
  }
  const { x, width } = await columns(page).last().boundingBox();
  assert.ok(x + width < 390, "the latest turn is in view");
}, { viewport: { width: 390, height: 800 } });
