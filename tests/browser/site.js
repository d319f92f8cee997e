// A workspace and a store in a temporary folder, and the real binary to work on them.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

const binary = process.env.ANNAL_BINARY;
assert.ok(binary, "ANNAL_BINARY has to name the binary; .ci/browser sets it");

/** Writes through a server whose link has its token, which is faster than starting a process. */
function poster(link) {
  const { origin, hash } = new URL(link);
  return async (path, body, { method = "POST", headers } = {}) => {
    const reply = await fetch(`${origin}${path}`, {
      method,
      headers: { authorization: `Bearer ${hash.slice("#token=".length)}`, "content-type": "application/json", ...headers },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await reply.text();
    assert.equal(reply.status, 200, text);
    return JSON.parse(text);
  };
}

export class Site {
  #servers = new Set();

  constructor() {
    const root = mkdtempSync(join(tmpdir(), "annal-browser-"));
    this.root = root;
    this.write("annal.toml", 'project = "shop"\n');
    const env = { HOME: root, ANNAL_STORE: join(root, "store"), ANNAL_TEST_KEY: "unused" };
    this.options = { cwd: join(root, "shop"), env, maxBuffer: 1 << 26 };
  }

  /** Writes a file, at a path from the workspace. */
  write(path, text) {
    const file = join(this.root, "shop", path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text, { mode: 0o600 });
    return file;
  }

  run(...args) {
    return this.runIn("shop", ...args);
  }

  /** Runs a command in the workspace, or in a folder beside it. */
  async runIn(folder, ...args) {
    const options = { ...this.options, cwd: join(this.root, folder) };
    const caller = args.includes("--as") ? [] : ["--as", "agent"];
    return (await promisify(execFile)(binary, [...args, ...caller], options)).stdout;
  }

  async json(...args) {
    return JSON.parse(await this.run(...args, "--json"));
  }

  /** Starts `annal serve` on loopback, by default on a free port. */
  async serve({ port = 0, tokens } = {}) {
    const file = tokens ? ["--token-file", this.write("../tokens", tokens)] : [];
    const stdio = ["ignore", "pipe", "inherit"];
    const child = spawn(binary, ["serve", "--listen", `127.0.0.1:${port}`, ...file], { ...this.options, stdio });
    const exit = once(child, "exit");
    const stop = async () => {
      child.kill();
      await exit;
    };
    this.#servers.add(stop);
    for await (const link of createInterface(child.stdout)) return { link, url: new URL(link), stop, post: poster(link) };
    throw new Error("annal serve printed no link");
  }

  async close() {
    for (const stop of this.#servers) await stop();
    rmSync(this.root, { recursive: true });
  }
}
