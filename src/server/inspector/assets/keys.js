// Keyboard shortcuts.

import { h } from "./dom.js";
import { facts } from "./parts.js";

/** @type {[string, string][]} */
const SHORTCUTS = [
  ["1 – 8", "Go to a section"],
  ["/", "Go to the filters"],
  ["j, k", "Next row, previous row"],
  ["←, →", "Move between a chart's turns"],
  ["Enter", "Open the row"],
  ["Esc", "Leave a field, or close this"],
  ["?", "Show this"],
];

export function showShortcuts() {
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": "Keyboard", onclose: () => dialog.remove() },
    h("h2", {}, "Keyboard"),
    facts(SHORTCUTS),
    h("form", { method: "dialog" }, h("button", {}, "Close")));
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {string} selector @param {ParentNode} [parent] @returns {HTMLElement | null} */
const find = (selector, parent = document) => parent.querySelector(selector);

/** @param {number} direction */
function moveRow(direction) {
  const rows = [...document.querySelectorAll("main [data-row]")].filter((row) => find("a, summary", row));
  const present = rows.findIndex((row) => row.contains(document.activeElement));
  const next = rows[present < 0 ? 0 : present + direction];
  if (next) find("a, summary", next)?.focus();
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || find("dialog")) return;
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
    if (key !== "Escape") return;
    find("main")?.focus({ preventScroll: true });
  } else if (/^[1-9]$/.test(key)) find(`nav a:nth-child(${key})`)?.click();
  else if (key === "/") (find(".filters input") ?? find(".filters select"))?.focus();
  else if (key === "j" || key === "k") moveRow(key === "j" ? 1 : -1);
  else if (key === "?") showShortcuts();
  else return;
  event.preventDefault();
}
