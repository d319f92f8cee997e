// A small shop's store, with something for every page, and markup wherever a user can put text.

import assert from "node:assert/strict";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";

export const MARKUP = '<script>alert(1)</script><img src=x onerror="alert(2)"><b data-injected>';
/** With every character that means something in an address. */
export const ODD_ID = "<i data-injected>/a?b#c%20&d";

export const LONG_ERROR = `${MARKUP} ${"The key is not valid. ".repeat(16)}Ask for another.`;

const STEPS = [
  ["Checkout times out for large carts. Find out why.", "src/checkout.rs", "Checkout reserves stock one line at a time."],
  ["Where are orders stored?", "src/db.rs", "In PostgreSQL, through one pool of 16 connections."],
  ["Does the stock check share that pool?", "src/stock.rs", "Yes, and each line holds a connection until the order commits."],
  ["Reserve the whole cart in one query.", "src/stock.rs", "Done: one statement now reserves every line."],
  ["What happens if the payment fails?", "src/payment.rs", "The reservation is released, and the order stays a draft."],
  ["Are retries safe?", "src/payment.rs", "Yes. Each charge carries the order's id as its idempotency key."],
  ["Add a test for a cart of 500 lines.", "src/checkout.rs", "Added. It passes with a pool of one connection."],
  ["Does the orders table need a migration?", "src/db.rs", "Only an index on the stock table."],
  ["Write that migration.", "src/db.rs", "It builds the index concurrently, so writes go on."],
  ["When can we deploy the checkout fix?", "src/checkout.rs", "After the migration has run on staging."],
];

async function memories(site) {
  const add = (id, text, ...more) => site.run("memory", "add", text, "--id", id, ...more);
  await site.run("element", "add", "skill", "--id", "migrate", "--name", "Run a migration", "--content", "Staging first.");
  await add("orders-mysql", "Orders are stored in MySQL", "--key", "orders-db");
  await add("orders-db", "Orders are stored in PostgreSQL 15, on one primary", "--key", "orders-db", "--tag", "database");
  await site.run("memory", "update", "orders-db", "--confidence", "0.9",
    "--content", "Orders are stored in PostgreSQL 16, on one primary with two replicas");
  await add("pool-size", "The checkout pool has 16 connections", "--tag", "database", "--related-to", "orders-db");
  await add("backups", "The database is backed up nightly", "--related-to", "orders-db,runbook");
  await add("deploy-days", "Never deploy on a Friday", "--kind", "rule", "--scope", "global");
  await add("deploy-freeze", "No deploy during the spring sale", "--expires", "2020-04-01");
  await add("cache-rumour", "A cache may fix checkout", "--confidence", "0.1");
  await add("big-carts", "Carts of over 200 lines time out", "--scope", "task", "--task", "timeouts");
  await add("old-host", "Staging is on the old host");
  await site.run("memory", "forget", "old-host");
  await add("invoices", "Invoices are sent monthly", "--project", "billing");
  await site.run("link", "orders-db", "uses", "migrate");
  await site.run("link", "orders-db", "depends_on", "backups", "--strength", "0.6");
}

async function files(site) {
  const module = (name) => `/// The ${name} module.\npub fn ${name}() {}\n`;
  const paths = ["checkout", "db", "stock", "payment", "legacy"].map((name) => site.write(`src/${name}.rs`, module(name)));
  site.write("<b data-injected>.txt", MARKUP);
  await site.run("scan");
  await site.run("context", "generate", "--path", ".");
  await site.run("context", "put", "--path", "src/db.rs", "Owns the pool.");
  await site.run("context", "put", "--path", "src/db.rs", "Owns the pool. Never call it in a transaction.");
  site.write("src/stock.rs", module("reserve"));
  site.write("src/refund.rs", module("refund"));
  rmSync(paths.at(-1));
  await site.run("scan");
}

/** A job that a provider refuses, and one that waits. */
async function jobs(site) {
  const provider = createServer((_, reply) => reply.writeHead(401).end(JSON.stringify({ error: { message: LONG_ERROR } })));
  await once(provider.listen(0, "127.0.0.1"), "listening");
  site.write("../store/config.toml", `
    [providers.local]
    provider_type = "openai"
    endpoint = "http://127.0.0.1:${provider.address().port}/v1"
    model = "small"
    api_key_env = "ANNAL_TEST_KEY"
    [agents.docs]
    provider = "local"
    system_prompt = "You document code."
    metadata = { user_prompt_file = "Summarise {path}.", user_prompt_directory = "Summarise {path}." }`);
  await assert.rejects(site.run("context", "generate", "--path", "src/db.rs")).finally(() => provider.close());
  await site.run("context", "generate", "--path", "src/refund.rs", "--async");
}

export function append(site, session, ...messages) {
  return site.run("session", "import", session, site.write("../messages.json", JSON.stringify(messages)));
}

/** Returns the context of each turn. */
async function conversation(site) {
  const id = "slow-checkout";
  await site.run("session", "append", id, "--role", "system",
    "You maintain the shop's backend. Read the code before you answer, and keep answers short.");
  const tool = (name, description) =>
    ({ name, description, input_schema: { type: "object", properties: { path: { type: "string" } } } });
  const tools = [tool("read_file", "Reads a file of the repository"), tool("run_tests", "Runs the tests under a path")];
  await site.run("session", "tools", id, site.write("../tools.json", JSON.stringify(tools)));
  await site.run("session", "goals", id, "Make large carts check out in under a second");
  await site.run("session", "set", id, "--task", "Fix checkout timeouts", "--preference", "language=Rust");
  await site.run("session", "record", id, "--workflow", "release", "--step", "migrate", "--status", "running");
  await site.run("session", "record", id, "--tool", "run_tests", "--status", "failed", "--detail", "large_cart timed out");
  const turns = [];
  for (const [index, [question, path, answer]] of STEPS.entries()) {
    await append(site, id, { role: "user", content: question });
    turns.push(await site.json("context", "build", "--session", id, "--for", "anthropic", "--budget", "1200"));
    const call = { id: `call_${index}`, type: "function", function: { name: "read_file", arguments: JSON.stringify({ path }) } };
    const code = `pub async fn run(pool: &Pool, cart: &Cart) -> Result<Order> {
    let mut tx = pool.begin().await?;
    for line in &cart.lines {
        stock::reserve(pool, line.sku, line.quantity).await?;
    }
    Order::insert(&mut tx, cart).await
}`;
    await append(site, id,
      { role: "assistant", content: null, tool_calls: [call] },
      { role: "tool", tool_call_id: call.id, content: code },
      { role: "assistant", content: answer });
  }
  return turns;
}

export async function seed(site) {
  await memories(site);
  await files(site);
  await jobs(site);
  const turns = await conversation(site);
  await site.run("memory", "add", `Beware ${MARKUP}`, "--id", ODD_ID, "--details", MARKUP,
    "--tag", "<b data-injected>", "--as", "<b data-injected>");
  await append(site, ODD_ID, { role: "user", content: MARKUP });
  await site.run("session", "set", ODD_ID, "--task", MARKUP);
  const odd = await site.json("context", "build", `Beware ${MARKUP}`, "--session", ODD_ID, "--for", "openai");
  const plain = await site.json("context", "build", "--path", "src/db.rs");
  return { turns, odd, plain };
}
