// One context: what was served, where the budget went, and what was left out.

import { at, get } from "../api.js";
import { causeList, firstChange } from "../breaks.js";
import { budgetBar } from "../budget.js";
import { callTable } from "../call.js";
import { patch } from "../diff.js";
import { append, h } from "../dom.js";
import { excerptsPanel } from "../excerpts.js";
import { brief, count, number, percent, shortId, sum } from "../format.js";
import { includedPanel, leftOutPanel, sourcesOf } from "../items.js";
import { load } from "../load.js";
import { paged } from "../pager.js";
import {
  badge, columns, empty, facts, figures, folded, hash, heading, muted, notice, padded, panel, prose, recordLink, time, whose,
} from "../parts.js";
import { compare } from "../prefix.js";
import { promptPanel } from "../prompt.js";
import { receiptAddress, receiptOfShortId } from "../receipt-list.js";
import { loggedReceipt, predecessor, served } from "../receipt.js";
import { address } from "../route.js";
import { ofUser } from "../token.js";

/** @import { Comparison } from "../prefix.js" */

/** @param {Receipt} before @param {Receipt} receipt */
async function differences(before, receipt) {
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
  /** @type {[string, Child, Child]} */
  const replay = ["Replay", verified ? "Exact" : "Partial", verified ? badge("hash matches", "good") : badge("erased")];
  if (receipt.as_sent) {
    return figures([
      ["Tokens", number(tokens), "in its messages"],
      ["Already recorded", percent(reused_tokens, tokens), count(reused_tokens, "token")],
      replay,
    ]);
  }
  const correction = estimated_tokens === undefined ? "" : `, corrected from ${number(estimated_tokens)}`;
  const reuse = receipt.session === null ? "no session" : count(reused_tokens, "token");
  const leftOut = number(sum(Object.values(left_out_counts)));
  return figures([
    ["Tokens", number(tokens), `of ${number(budget)}${correction}`],
    ["Cached prefix", percent(reused_tokens, tokens), prefix_break ? badge(prefix_break, "warn") : reuse],
    ["Included", number(included.length), `${included.length === 1 ? "item" : "items"}, with ${leftOut} left out`],
    replay,
  ]);
}

/** @param {Context} context @param {Comparison | undefined} comparison */
function breakPanel({ prefix_break }, comparison) {
  const causes = comparison?.causes ?? (prefix_break ? [prefix_break] : []);
  const change = comparison?.change && h("div", {}, firstChange(comparison.change));
  return causes.length > 0 && panel("The cached prefix broke", padded(causeList(causes), change));
}

/** @param {Receipt} receipt @param {Comparison | undefined} comparison */
function prefixOf({ as_sent, reused_tokens }, comparison) {
  // The count of a recorded request includes the reply that it sends back, which was no part of the request before.
  const label = as_sent
    ? "What repeats the request before ends here"
    : `The cached prefix ends here, after ${count(reused_tokens, "token")}`;
  return comparison && { ...comparison, label };
}

/** @param {Receipt} receipt */
function leadOf({ by, form, as_sent, time: when, session, entries, user_id }) {
  const params = { ...ofUser(user_id), entry: entries ? entries - 1 : undefined };
  return [
    as_sent ? `Sent by ${by} through the gateway in the ${form} form, ` : `Served to ${by} in the ${form} form, `,
    time(when),
    session !== null && [", in session ", h("a", { href: address("sessions", session, params) }, brief(session, 60))],
    " ",
    whose(user_id),
  ];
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
  const whole = await receiptOfShortId(id);
  if (whole) {
    location.replace(receiptAddress(whole));
    return null;
  }
  const now = await served(id);
  // A page starts with the receipt that its cursor names, unless that is an erased user's, which no list has.
  /** @type {ReceiptPage} */
  const { receipts } = await get("receipts", { cursor: id, limit: 1 });
  const receipt = receipts.find((it) => it.receipt === id);
  if (!now || receipt?.erased) return erased(id, receipt);
  if (!receipt) return empty("This receipt is not among this project's", "Choose its project in the sidebar.");
  const { context, prompt } = now;
  /** @type {[Record<string, any>, CallPage]} */
  const [logged, { calls }] = await Promise.all([loggedReceipt(receipt), get("calls", { receipt: id })]);
  const before = await predecessor(receipt, logged);
  const earlier = before && context.verified ? await served(before.receipt) : undefined;
  const comparison = earlier?.context.verified ? await compare(earlier, now) : undefined;
  const sources = sourcesOf(logged);
  append(lead, leadOf(receipt));
  return [
    !context.verified
      && notice("warn", "Part of this context has since been erased. It shows a gap, so it no longer matches its hash."),
    context.verified && context.reused_tokens > 0 && !comparison
      && notice("warn", "The request before this one cannot be read whole, so the prompt does not mark the prefix's end."),
    context.warnings?.map((warning) => notice("warn", prose(warning[0].toUpperCase() + warning.slice(1)))),
    headline(receipt, context),
    breakPanel(context, comparison),
    !receipt.as_sent && panel("Where the budget went", padded(budgetBar(context)), muted(`counted in ${context.tokenizer}`)),
    calls.length > 0 && panel("Calls", callTable(calls)),
    columns([
      promptPanel("Prompt", `receipt-${shortId(id)}`, prompt, prefixOf(receipt, comparison)),
      excerptsPanel(context, sources),
      before && h("div", { class: "panel more" },
        folded("Differences from the request before", () => load(() => differences(before, receipt)))),
    ], [
      !receipt.as_sent && leftOutPanel(context, receipt),
      includedPanel(context, receipt, sources),
      panel("Request", padded(facts([
        ["Query", receipt.query && brief(receipt.query, 2000)],
        ["Repo", receipt.repo],
        ["Task", receipt.task],
        ["Agent", receipt.agent],
        ["Paths", logged.paths?.join(", ")],
        ["Threshold", !receipt.as_sent && logged.threshold?.toString()],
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
