// Where a context's budget went.

import { bar, legend, sized } from "./bars.js";
import { h } from "./dom.js";
import { number, sum } from "./format.js";

/** A colour, a name, and the kinds of item that count towards it. @type {[string, string, string[]][]} */
const GROUPS = [
  ["tools", "Tools", ["tools", "mask"]],
  ["system", "System prompt", ["system"]],
  ["archive", "Archive", ["archive", "summary", "error", "recalled"]],
  ["entries", "Conversation", ["entries", "preview", "restored", "nudge", "content"]],
  ["memory", "Memories", ["memory", "element", "correction"]],
  ["frame", "Frames and code", ["frame", "excerpt"]],
  ["state", "Goals and state", ["goals", "state"]],
];

/** @param {string} kind */
export const colourOf = (kind) => GROUPS.find(([, , kinds]) => kinds.includes(kind))?.[0] ?? "layout";

/** @param {Context} context */
export function budgetBar({ included, tokens, budget, reused_tokens }) {
  const shares = GROUPS.map(([colour, name, kinds]) =>
    ({ colour, name, value: sum(included.map((item) => (kinds.includes(item.kind) ? (item.tokens ?? 0) : 0))) }));
  // Items are counted one by one, without the headings and ids that a form adds.
  shares.push({ colour: "layout", name: "Layout and other", value: tokens - sum(shares.map(({ value }) => value)) });
  shares.push({ colour: "unused", name: "Unused", value: budget - tokens });
  const present = shares.filter(({ value }) => value > 0);
  return h("div", { class: "budget" },
    bar(present),
    reused_tokens > 0 && h("div", { class: "span" },
      sized(h("i", { "data-colour": "reused" }), reused_tokens, budget),
      sized(h("i", { "data-colour": "new" }), tokens - reused_tokens, budget),
      h("span", {}, `${number(reused_tokens)} cached, ${number(tokens - reused_tokens)} new`)),
    legend(present, budget));
}
