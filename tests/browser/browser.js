// Chromium, and tabs that fail their test on any error, policy violation or executed markup.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

export function launch() {
  const executablePath = process.env.PATH.split(delimiter).map((dir) => join(dir, "chromium")).find(existsSync);
  assert.ok(executablePath, "there is no chromium on PATH");
  return chromium.launch({
    executablePath,
    // Chromium refuses to start its sandbox as root.
    chromiumSandbox: process.getuid?.() !== 0,
    args: ["--disable-gpu", "--disable-quic"],
  });
}

/**
 * Runs `work` in a new tab at `link`. Chromium logs every refused request as an error, so a test that
 * provokes some names them in `expected`.
 */
export async function inTab(browser, link, work, { expected, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 900 }, ...options });
  const page = await context.newPage();
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("dialog", (dialog) => {
    problems.push(`a script opened a dialog: ${dialog.message()}`);
    dialog.dismiss();
  });
  page.on("console", (message) => {
    const told = `${message.text()} at ${message.location().url}`;
    if (["error", "warning"].includes(message.type()) && !expected?.test(told)) problems.push(told);
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(link).origin) problems.push(`a request to ${request.url()}`);
  });
  await page.addInitScript(() => {
    addEventListener("securitypolicyviolation", (event) => console.error(`violated ${event.violatedDirective}`));
  });
  try {
    await page.goto(link);
    await settled(page);
    await work(page);
  } finally {
    await context.close();
    // A problem is more likely the cause of a failure than the other way round.
    assert.deepEqual(problems, []);
  }
}

/** Waits until nothing is loading, and checks that no stored text has become an element. */
export async function settled(page) {
  await page.locator("main").waitFor();
  await page.locator("[aria-busy]").first().waitFor({ state: "detached" });
  assert.equal(await page.locator("body :is(script, [onerror], [data-injected])").count(), 0);
}

/** Does something that leads to another page, and waits for that page. */
export async function turning(page, action) {
  const old = await page.locator("main").elementHandle();
  await action();
  await old.waitForElementState("hidden");
  await settled(page);
}

export const visit = (page, path) => turning(page, () => page.evaluate((hash) => (location.hash = hash), `#/${path}`));

export const follow = (locator) => turning(locator.page(), () => locator.click());

export const link = (scope, name) => scope.getByRole("link", { name, exact: true });

export const panel = (page, name) => page.getByRole("region", { name, exact: true });

export const texts = async (locator) => (await locator.allTextContents()).map((text) => text.trim());

export const projectList = (page) => page.locator(".sidebar").getByRole("combobox", { name: "Project" });

/** Chooses in the sidebar. The empty id is no project. */
export const chooseProject = (page, id) => turning(page, () => projectList(page).selectOption({ value: id }));

/** A search also tries its words as an id, which the server may not know. */
export const UNKNOWN_ID = /404.*\/v1\/(elements\/[^/]+\/history|sessions\/[^/]+$)/;

/** The steps along a chart's axis. */
export const columns = (page, chart = "Tokens per turn") => panel(page, chart).locator(".column");

/** Types into a filter, or chooses in it, and applies it. */
export async function filter(page, label, value) {
  const field = page.locator(".filters label", { has: page.getByText(label, { exact: true }) }).locator("input, select");
  if (await field.locator("option").count()) return turning(page, () => field.selectOption(value));
  await field.fill(value);
  await turning(page, () => field.press("Enter"));
}

/** Opens a folded part. */
export async function unfold(scope, label) {
  const details = scope.locator("details").filter({ hasText: label }).first();
  await details.locator("summary").click();
  await details.locator("summary + div > *").first().waitFor();
  await settled(details.page());
  return details;
}

export async function shows(locator, ...patterns) {
  const text = await locator.innerText();
  for (const pattern of patterns) {
    const isShown = typeof pattern === "string" ? text.includes(pattern) : pattern.test(text);
    assert.ok(isShown, `${pattern} is not in:\n${text.slice(0, 1000)}`);
  }
}

/** Keeps a picture of the whole page in the theme that it has, and one in the dark theme. */
export async function photograph(page, name) {
  const folder = process.env.ANNAL_SCREENSHOTS;
  if (!folder) return;
  const setTheme = (theme) => page.evaluate((it) => {
    const { dataset } = document.documentElement;
    const before = dataset.theme;
    dataset.theme = it;
    return before;
  }, theme);
  await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
  const before = await setTheme("dark");
  await page.screenshot({ path: join(folder, `${name}-dark.png`), fullPage: true });
  await setTheme(before);
}
