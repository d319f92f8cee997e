// The lines of files that a context held, as they were then.

import { h } from "./dom.js";
import { brief, count } from "./format.js";
import { load } from "./load.js";
import { paged } from "./pager.js";
import { muted, panel } from "./parts.js";
import { address } from "./route.js";

/** @import { Sources } from "./items.js" */

/** The signatures of the definitions around it come first, each with its own number. @param {Excerpt} excerpt */
function numbered({ first, lines, enclosing = [] }) {
  /** @param {number} at @param {string} text @param {boolean} isEnclosing */
  const line = (at, text, isEnclosing) =>
    h("div", { class: isEnclosing && "muted" }, h("span", { class: "number" }, String(at)), h("span", {}, text));
  return h("div", { class: "lines" },
    enclosing.map(([at, text]) => line(at, text, true)), lines.map((text, index) => line(first + index, text, false)));
}

/** @param {ContextItem} item @param {Excerpt | undefined} excerpt */
function excerptRow({ id, path = "", lines = [0, 0], reason, tokens = 0 }, excerpt) {
  return h("li", { "data-row": true },
    h("div", { class: "line" },
      h("b", {}, h("code", {}, `${brief(path, 80)}:${lines[0]}–${lines[1]}`)), muted(`${reason}, ${count(tokens, "token")}`),
      h("a", { href: address("receipts", "", { served: id }) }, "Where else it was served")),
    excerpt ? numbered(excerpt) : muted("Its lines can no longer be read."));
}

/** @param {Context} context @param {Sources} sources */
export function excerptsPanel({ included }, sources) {
  const found = [...included.entries()].filter(([, item]) => item.kind === "excerpt");
  const row = async (/** @type {[number, ContextItem]} */ [index, item]) =>
    excerptRow(item, /** @type {Excerpt | undefined} */ ((await sources(index))?.event.payload));
  return found.length > 0 && panel("Excerpts", paged(found.length, 4, (start, end) =>
    load(async () => h("ol", { class: "stack" }, await Promise.all(found.slice(start, end).map(row)))), { name: "excerpts" }));
}
