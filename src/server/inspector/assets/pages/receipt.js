// One context: what was served, where the budget went, and what was left out.

import { at, get } from "../api.js";
import { swatch } from "../bars.js";
import { budgetBar, colourOf } from "../budget.js";
import { patch } from "../diff.js";
import { h } from "../dom.js";
import { brief, count, number, percent, shortId, sum, words } from "../format.js";
import { load } from "../load.js";
import {
  badge, columns, empty, facts, figures, folded, hash, heading, muted, notice, padded, paged, panel, recordLink, time, whose,
} from "../parts.js";
import { BREAKS, optionsOf, predecessor, prefixEnd, served } from "../prefix.js";
import { promptPanel } from "../prompt.js";
import { receiptAddress } from "../receipt-list.js";
import { address } from "../route.js";
import { ofUser } from "../token.js";

/** @type {Record<string, string | undefined>} */
const OMISSIONS = {
  budget: "There was no room for it",
  low_confidence: "Its confidence is under the threshold",
  expired: "Its expiry had passed",
  inactive: "It is switched off",
  superseded: "A newer memory has its key",
  weak_match: "Others match the query better",
  stale: "Its file had changed",
  no_frames: "Its path has no frame",
  no_such_path: "Its path is not in the workspace",
  not_indexed: "Files that were not indexed yet",
  too_large: "Files that are too large to index",
  not_searched: "The workspace was not searched for code",
  archived: "A compaction took it out of the window",
  unsupported: "This form cannot carry it",
  unsigned: "Its signature binds a prefix that has changed",
};

/** @param {ContextItem} item @param {Receipt} receipt */
function itemName({ kind, id, name, path, first, last }, { session, user_id }) {
  if (path) return h("a", { href: address("files", path) }, brief(path, 60));
  if (id) return h("a", { href: address("memories", id, ofUser(user_id)) }, brief(id, 60));
  if (first === undefined) return name ? `tool ${brief(name, 60)}` : kind;
  const range = first === last ? `entry ${first}` : `entries ${first}–${last}`;
  const label = kind === "entries" ? range : `${brief(name ?? kind, 60)}, ${range}`;
  return session === null ? label : h("a", { href: address("sessions", session, { ...ofUser(user_id), entry: first }) }, label);
}

/** @param {ContextItem[]} items @param {Receipt} receipt @param {(item: ContextItem) => string} explain */
function itemList(items, receipt, explain = (item) => item.reason) {
  return paged(items.length, 12, (start, end) => h("ol", { class: "items" }, items.slice(start, end).map((item) =>
    h("li", { "data-row": true },
      swatch(colourOf(item.kind)),
      h("div", {}, itemName(item, receipt), " ", item.stale && badge("stale"),
        item.kind === "correction" && badge("correction", "warn"), muted(` · ${explain(item)}`)),
      item.tokens !== undefined && h("span", {}, number(item.tokens))))));
}

/** @param {Context} context @param {Receipt} receipt */
function leftOut({ left_out, left_out_counts }, receipt) {
  const counts = Object.entries(left_out_counts).map(([reason, total]) => badge(`${number(total)} ${reason}`));
  if (left_out.length === 0 && counts.length === 0) return panel("Left out", empty("Nothing in scope was left out"));
  return panel("Left out", [
    itemList(left_out, receipt, ({ reason }) => OMISSIONS[reason] ?? words(reason)),
    left_out.length >= 50 && padded(muted("A receipt names the first 50, and counts the rest.")),
  ], counts);
}

/** @param {Receipt} before @param {Receipt} receipt */
async function comparison(before, receipt) {
  /** @type {ContextDiff} */
  const { added, removed, diff } = await get(at`receipts/${before.receipt}/diff`, { to: receipt.receipt });
  if (!diff) return empty("The two requests are the same");
  const lines = diff.trimEnd().split("\n").slice(2);
  return [
    padded(muted(`${count(added.length, "item")} added, ${number(removed.length)} removed`)),
    paged(lines.length, 300, (start, end) => padded(patch(lines.slice(start, end)))),
  ];
}

/** @param {Receipt} receipt @param {Context} context */
function headline(receipt, context) {
  const { tokens, estimated_tokens, budget, reused_tokens, prefix_break, left_out_counts, included, verified } = context;
  const correction = estimated_tokens === undefined ? "" : `, corrected from ${number(estimated_tokens)}`;
  const reuse = receipt.session === null ? "no session" : count(reused_tokens, "token");
  return figures([
    ["Tokens", number(tokens), `of ${number(budget)}${correction}`],
    ["Cached prefix", percent(reused_tokens, tokens), prefix_break ? badge(prefix_break, "warn") : reuse],
    ["Included", number(included.length), `items, with ${number(sum(Object.values(left_out_counts)))} left out`],
    ["Replay", verified ? "Exact" : "Partial", verified ? badge("hash matches", "good") : badge("erased")],
  ]);
}

/** @param {string} id @param {ListedReceipt | undefined} receipt */
function erased(id, receipt) {
  return [
    notice("warn", "This receipt has been erased, with its query, its prompt and its counts."),
    panel("Request", padded(facts([
      ["Served to", receipt?.by],
      ["Time", receipt && time(receipt.time)],
      ["User", receipt?.user_id],
      ["Receipt", h("code", {}, id)],
      ["Record", receipt && recordLink(receipt.position)],
    ]))),
  ];
}

/** @param {string} id @param {HTMLElement} lead */
async function body(id, lead) {
  const now = await served(id);
  // A page starts with the receipt that its cursor names, unless that is an erased user's, which no list has.
  /** @type {ReceiptPage} */
  const { receipts } = await get("receipts", { cursor: id, limit: 1 });
  const receipt = receipts.find((it) => it.receipt === id);
  if (!now || receipt?.erased) return erased(id, receipt);
  if (!receipt) return empty("This receipt is not among this project's", "Choose its project in the sidebar.");
  const { context } = now;
  const options = await optionsOf(receipt);
  const before = await predecessor(receipt, options);
  const earlier = before && context.reused_tokens > 0 && context.verified ? await served(before.receipt) : undefined;
  const end = earlier?.context.verified ? prefixEnd(earlier, now) : 0;
  const { session, query, user_id } = receipt;
  lead.append(`Served to ${receipt.by} in the ${context.form} form, `, time(receipt.time));
  if (session !== null) {
    lead.append(", in session ", h("a", { href: address("sessions", session, ofUser(user_id)) }, brief(session, 60)));
  }
  lead.append(" ", whose(user_id) || "");
  return [
    !context.verified
      && notice("warn", "Part of this context has since been erased. It shows a gap, so it no longer matches its hash."),
    context.prefix_break && notice("warn", h("b", {}, "The cached prefix broke. "), BREAKS[context.prefix_break]),
    context.verified && context.reused_tokens > 0 && end === 0
      && notice("warn", "The request before this one cannot be read whole, so the prompt does not mark the prefix's end."),
    headline(receipt, context),
    panel("Where the budget went", padded(budgetBar(context)), muted(`counted in ${context.tokenizer}`)),
    columns([
      promptPanel(id, now, end),
      before && h("div", { class: "panel more" },
        folded("Differences from the request before", () => load(() => comparison(before, receipt)))),
    ], [
      leftOut(context, receipt),
      panel("Included", context.included.length ? itemList(context.included, receipt) : empty("Nothing"), muted("tokens")),
      panel("Request", padded(facts([
        ["Query", query && brief(query, 2000)],
        ["Repo", options.repo],
        ["Task", options.task],
        ["Agent", options.agent],
        ["Paths", options.paths?.join(", ")],
        ["Threshold", options.threshold?.toString()],
        ["Follows", before && h("a", { href: receiptAddress(before) }, h("code", {}, shortId(before.receipt)))],
        ["Receipt", h("code", {}, id)],
        ["Hash", context.hash && hash(context.hash)],
        ["Record", recordLink(receipt.position)],
      ]))),
    ]),
  ];
}

/** @param {string} id */
export function receiptPage(id) {
  const lead = h("span");
  return [heading(`Receipt ${shortId(id)}`, lead, "receipts"), load(() => body(id, lead))];
}
