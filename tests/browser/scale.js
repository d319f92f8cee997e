// Times each page on a store of over a million events: 50,000 memories, 950,000 entries and 120 receipts.

import { inTab, launch, UNKNOWN_ID, visit } from "./browser.js";
import { append } from "./seed.js";
import { Site } from "./site.js";

const many = (length, make) => Array.from({ length }, (_, index) => make(index));

/** Returns the newest receipt. */
async function fill(site) {
  const memories = many(50_000, (index) => ({ id: `m${index}`, content: `Service ${index} listens on port ${index % 9000}` }));
  await site.run("memory", "import", site.write("../memories.json", JSON.stringify(memories)));
  const messages = many(9500, (index) => ({ role: index % 2 ? "assistant" : "user", content: `Message ${index}` }));
  await append(site, "s0", ...messages);
  let built;
  for (let turn = 0; turn < 120; turn++) {
    await append(site, "s0", { role: "user", content: `Which port has service ${turn}?` });
    built = await site.json("context", "build", "--session", "s0", "--for", "openai", "--budget", "3000");
  }
  // These come last, since a build that recalls archived entries first waits for all entries to be indexed.
  for (let session = 1; session < 100; session++) await append(site, `s${session}`, ...messages);
  return built.receipt;
}

/** Runs in the page: the milliseconds from a change of address until nothing is loading. */
async function open(path) {
  const [start, old] = [performance.now(), document.querySelector("main")];
  location.hash = `#/${path}`;
  while (old.isConnected || document.querySelector("[aria-busy]")) await new Promise((done) => setTimeout(done, 5));
  return Math.round(performance.now() - start);
}

const site = new Site();
const browser = await launch();
try {
  const receipt = await fill(site);
  const paths = [
    "timeline", "timeline?subject=nothing", "timeline?to=50450", "memories", "memories?query=service+777", "memories/m777",
    "receipts", `receipts/${receipt}`, "sessions", "sessions/s0",
  ];
  await inTab(browser, (await site.serve()).link, async (page) => {
    for (const path of paths) {
      const times = [];
      while (times.length < 5) {
        await visit(page, "queue");
        times.push(await page.evaluate(open, path));
      }
      const elements = await page.locator("*").count();
      console.log(`${path}: median ${times.toSorted((a, b) => a - b)[2]} ms of ${times.join(", ")}; ${elements} elements`);
    }
  }, { expected: UNKNOWN_ID });
} finally {
  await browser.close();
  await site.close();
}
