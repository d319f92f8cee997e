// The prompt of a receipt, to read or byte for byte, with the end of the cached prefix marked.

import { fill, h } from "./dom.js";
import { count, shortId } from "./format.js";
import { readable, speaker } from "./message.js";
import { badge, button, padded, paged, panel, stored } from "./parts.js";
import { units } from "./prefix.js";
import { leaving } from "./route.js";

/** @import { Served } from "./prefix.js" */

const MESSAGES_PER_PAGE = 100;

/** @param {Context} context */
const marker = ({ reused_tokens }) =>
  h("div", { class: "marker", role: "note" }, `The cached prefix ends here, after ${count(reused_tokens, "token")}`);

/** @param {Served} served @param {number} end */
function exact({ context, prompt }, end) {
  const part = (/** @type {string} */ text, /** @type {string} */ kind) =>
    text && h("div", { class: kind }, padded(stored(text, "code", 100_000)));
  return [part(prompt.slice(0, end), "cached"), end > 0 && marker(context), part(prompt.slice(end), "uncached")];
}

/** @param {Served} served @param {number} end */
function messages({ context, prompt }, end) {
  const all = units(prompt);
  return paged(all.length, MESSAGES_PER_PAGE, (first, last) => all.slice(first, last).map((unit) => {
    const value = JSON.parse(prompt.slice(unit.start, unit.end));
    const role = speaker(value, unit.key);
    return [
      h("div", { class: `message ${unit.end <= end ? "cached" : "uncached"}` },
        h("div", {}, badge(role)), stored(readable(value), role === "tool" ? "code" : "prose", 1500)),
      unit.end === end && marker(context),
    ];
  }), all.findIndex((unit) => unit.end === end) - MESSAGES_PER_PAGE / 2);
}

/** @param {string} receipt @param {Served} served */
function download(receipt, { context, prompt }) {
  const href = URL.createObjectURL(new Blob([prompt], { type: "application/octet-stream" }));
  leaving().addEventListener("abort", () => URL.revokeObjectURL(href));
  const name = `receipt-${shortId(receipt)}.${typeof context.request === "string" ? "txt" : "json"}`;
  return h("a", { class: "button", href, download: name }, "Download");
}

/** @param {string} receipt @param {Served} served @param {number} end Where the cached prefix ends, or 0. */
export function promptPanel(receipt, served, end) {
  const body = h("div", { class: "prompt", tabindex: 0, role: "group", "aria-label": "The prompt's text" });
  const views = typeof served.context.request === "string" ? { exact } : { messages, exact };
  const switches = Object.entries(views).map(([name, view]) => {
    const control = button(name === "exact" ? "Exact" : "Messages", () => {
      for (const other of switches) other.ariaPressed = String(other === control);
      fill(body, served.prompt ? view(served, end) : padded("The prompt is empty."));
      requestAnimationFrame(showMarker);
    });
    return control;
  });
  function showMarker() {
    const mark = body.querySelector(".marker");
    if (mark instanceof HTMLElement) body.scrollTop = mark.offsetTop - body.clientHeight / 3;
  }
  switches[0].click();
  return panel("Prompt", body, [switches.length > 1 && h("div", { class: "switch" }, switches), download(receipt, served)]);
}
