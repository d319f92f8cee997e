// The official TypeScript client drives the binary that ANNAL_BINARY names.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const binary = process.env.ANNAL_BINARY ?? assert.fail("ANNAL_BINARY is not set");
const revisions = [
  ["legacy", "2025-11-25"],
  ["auto", "2026-07-28"],
] as const;

type Fields = Record<string, unknown>;

async function connect(t: TestContext, mode: "legacy" | "auto", ...flags: string[]) {
  const home = mkdtempSync(join(tmpdir(), "annal-"));
  const [cwd, store] = [join(home, "shop"), join(home, "store")];
  mkdirSync(cwd);
  writeFileSync(join(cwd, "annal.toml"), 'project = "shop"\n');
  writeFileSync(join(cwd, "pay.ts"), "export function pay() {}\n");

  const info = { name: "typescript-client", version: "1" };
  const client = new Client(info, { versionNegotiation: { mode } });
  t.after(async () => {
    await client.close();
    rmSync(home, { recursive: true });
  });
  const args = ["mcp", "--store", store, ...flags];
  await client.connect(new StdioClientTransport({ command: binary, args, cwd, env: { HOME: home } }));

  async function call(name: string, args: Fields): Promise<Fields> {
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: args });
    assert.ok(!isError, JSON.stringify(content));
    assert.ok(content[0]?.type === "text");
    assert.deepEqual(JSON.parse(content[0].text), structuredContent);
    return structuredContent as Fields;
  }
  return { client, call, store };
}

for (const [mode, revision] of revisions) {
  test(`${revision}: it negotiates and lists the tools`, async (t) => {
    const { client } = await connect(t, mode, "--tools", "all");
    assert.equal(client.getNegotiatedProtocolVersion(), revision);
    assert.equal(client.getServerVersion()?.name, "annal");
    const { tools } = await client.listTools();
    const hints = new Map(tools.map((tool) => [tool.name, tool.annotations]));
    assert.equal(hints.get("list_sessions")?.readOnlyHint, true);
    assert.equal(hints.get("forget")?.destructiveHint, true);
  });

  test(`${revision}: every default tool`, async (t) => {
    const { client, call, store } = await connect(t, mode);
    await call("remember", { id: "db", content: "Orders are in MySQL", tags: '["db"]', key: null });
    await call("remember", { id: "backup", content: "Dump it nightly" });
    await call("update_memory", { id: "db", content: "Orders are in PostgreSQL" });
    await call("link", { from: "db", to: "backup" });
    const { frame_id } = await call("write_note", { path: "pay.ts", content: "Amounts are cents." });
    assert.equal((await call("review_note", { frame_id, still_true: true })).state, "fresh");

    assert.equal((await call("search_memories", { query: "orders", tags: ["db"] })).total, 1);
    assert.equal((await call("get_element", { id: "db" })).revision, 2);
    const expanded = await call("expand_memory_context", { memory_id: "db" });
    assert.deepEqual(expanded.relationship_map, { backup: ["related_to"] });
    assert.equal((await call("find_related_memories", { element_id: "backup" })).total_memories, 1);
    assert.equal((await call("read_notes", { path: "pay.ts" })).total, 1);
    const { context } = await call("build_context", { query: "orders", paths: ["pay.ts"] });
    for (const word of [/PostgreSQL/, /nightly/, /cents/]) assert.match(String(context), word);

    await call("forget", { id: "db" });
    const gone = await client.callTool({ name: "get_element", arguments: { id: "db" } });
    assert.equal(gone.isError, true);

    const log = execFileSync(binary, ["log", "--json", "--store", store], { encoding: "utf8" });
    const writers = log.trim().split("\n").map((line) => (JSON.parse(line) as Fields).by);
    assert.deepEqual(new Set(writers), new Set(["typescript-client"]));
  });

  test(`${revision}: a long reply is read with cursors`, async (t) => {
    const { call } = await connect(t, mode);
    const text = Array.from({ length: 4000 }, (_, n) => `line ${n} 🧑‍🚀\n`).join("");
    await call("remember", { id: "long", content: text });
    const parts: unknown[] = [];
    let cursor: unknown;
    do {
      const page = await call("get_element", { id: "long", cursor });
      parts.push(page.content);
      cursor = page.next_cursor;
    } while (cursor);
    assert.ok(parts.length > 1);
    assert.equal(parts.join(""), text);
  });

  test(`${revision}: a read-only server has no writers`, async (t) => {
    const { client, call } = await connect(t, mode, "--read-only");
    const write = client.callTool({ name: "remember", arguments: { content: "x" } });
    await assert.rejects(write, /no tool remember/);
    assert.equal((await call("build_context", {})).receipt, null);
  });
}
