// A request, to read or byte for byte, with the end of its cached prefix marked.

import { fill, h } from "./dom.js";
import { readable, speaker } from "./message.js";
import { paged } from "./pager.js";
import { badge, button, padded, panel, stored } from "./parts.js";
import { units, valueAt } from "./request.js";
import { leaving } from "./route.js";

/** @import { Prompt } from "./request.js" */
/** @typedef {{end: number, repeated: number, label: string}} Prefix Its length as text, and in tools and messages. */

/** @type {Prefix} */
const NO_PREFIX = { end: 0, repeated: 0, label: "" };
const MESSAGES_PER_PAGE = 100;

/** @param {Prefix} prefix */
const marker = ({ label }) => h("div", { class: "marker", role: "note" }, label);

/** @param {Prompt} prompt */
function exact({ text }, prefix = NO_PREFIX) {
  const part = (/** @type {string} */ piece, /** @type {string} */ kind) =>
    piece && h("div", { class: kind }, padded(stored(piece, "code exact", 100_000)));
  const { end } = prefix;
  return [part(text.slice(0, end), "cached"), end > 0 && marker(prefix), part(text.slice(end), "uncached")];
}

/**
 * @param {Prompt} prompt @param {Prefix} [prefix]
 * @param {number} [size] How many a page has. With no prefix to show, the last page comes first.
 */
export function messages(prompt, prefix = NO_PREFIX, size = MESSAGES_PER_PAGE) {
  if (!prompt.isJson) return exact(prompt, prefix);
  const all = units(prompt.text);
  return paged(all.length, size, (first, last) => all.slice(first, last).map((unit, index) => {
    const value = valueAt(prompt.text, unit);
    const role = speaker(value, unit.key);
    return [
      h("div", { class: `message ${first + index < prefix.repeated ? "cached" : "uncached"}` },
        h("div", {}, badge(role)), stored(readable(value), role === "tool" ? "code" : "prose", 1500)),
      first + index + 1 === prefix.repeated && marker(prefix),
    ];
  }), { first: prefix === NO_PREFIX ? all.length : prefix.repeated - size / 2 });
}

/** @param {string} name @param {Prompt} prompt */
function download(name, { text, isJson }) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  leaving().addEventListener("abort", () => URL.revokeObjectURL(href));
  return h("a", { class: "button", href, download: `${name}.${isJson ? "json" : "txt"}` }, "Download");
}

/** @param {string} title @param {string} name For its file. @param {Prompt} prompt @param {Prefix} [prefix] */
export function promptPanel(title, name, prompt, prefix) {
  const body = h("div", { class: "prompt", tabindex: 0, role: "group", "aria-label": "The prompt's text" });
  const views = prompt.isJson ? { Messages: messages, Exact: exact } : { Exact: exact };
  const switches = Object.entries(views).map(([label, view]) => {
    const control = button(label, () => {
      for (const other of switches) other.ariaPressed = String(other === control);
      fill(body, prompt.text ? view(prompt, prefix) : padded("The prompt is empty."));
      requestAnimationFrame(showMarker);
    });
    return control;
  });
  function showMarker() {
    const mark = body.querySelector(".marker");
    if (mark instanceof HTMLElement) body.scrollTop = mark.offsetTop - body.clientHeight / 3;
  }
  switches[0].click();
  return panel(title, body, [switches.length > 1 && h("div", { class: "switch" }, switches), download(name, prompt)]);
}
