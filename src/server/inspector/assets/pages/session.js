// One session: its turns, its compactions, its entries and its context tree.

import { at, get, presentUser } from "../api.js";
import { turnChart } from "../chart.js";
import { contextTree } from "../context-tree.js";
import { h } from "../dom.js";
import { brief, count, number, percent, shortId, sum } from "../format.js";
import { load } from "../load.js";
import { readable } from "../message.js";
import {
  badge, columns, empty, facts, figures, folded, footer, heading, muted, padded, paged, panel, step, stored, tag, time,
} from "../parts.js";
import { BREAKS } from "../prefix.js";
import { receiptAddress, receiptTable } from "../receipt-list.js";
import { address, amended, here } from "../route.js";

const TURNS = 100;
const ENTRIES = 20;

/** @param {string} id @param {ReceiptPage} page @param {ListedReceipt[]} own Those of the page that are charted. */
function turns(id, { receipts, next_cursor }, own) {
  const { cursor } = here().params;
  if (receipts.length === 0) return empty("No context has been built for it", "`annal context build --session ID` builds one.");
  const others = receipts.length - own.length;
  return [
    own.length > 0 && padded(turnChart(own.toReversed())),
    others > 0 && padded(muted(`Not counted here: ${count(others, "turn")} for ${presentUser() ? "no user" : "end users"}. `),
      h("a", { href: address("receipts", "", { session: id }) }, "All its receipts")),
    own.length > 0 && h("div", { class: "more" }, folded(`List ${count(own.length, "turn")}`, () => receiptTable(own))),
    (cursor || next_cursor) && footer(`${TURNS} turns at a time`,
      cursor && step("Newest", amended({ cursor: undefined })),
      next_cursor && step("Older", amended({ cursor: next_cursor }))),
  ];
}

/** @param {ListedReceipt[]} receipts Newest first. */
function breaks(receipts) {
  const broken = receipts.filter((turn) => !turn.erased).filter(({ prefix_break }) => prefix_break);
  if (broken.length === 0) return empty("None in these turns");
  return paged(broken.length, 6, (start, end) => h("ol", { class: "stack" }, broken.slice(start, end).map((turn) => {
    const cause = turn.prefix_break ?? "";
    const before = receipts.find((it) => it.position < turn.position && (it.erased || it.form === turn.form));
    return h("li", { "data-row": true },
      h("div", { class: "line" },
        h("a", { href: receiptAddress(turn) }, h("code", {}, shortId(turn.receipt))),
        badge(cause, "warn"),
        h("span", {}, before && !before.erased && `${number(before.tokens)} → `, count(turn.tokens, "token")),
        time(turn.time)),
      muted(BREAKS[cause]));
  })));
}

/** @param {Entry} entry @param {SessionSummary} summary */
function entryRow({ index, role, text, message }, { window_start, system_prompt, archived }) {
  const isPrompt = index >= system_prompt.start && index < system_prompt.end;
  const isAsked = String(index) === here().params.entry;
  return h("div", { class: "message", "aria-current": isAsked && "true" },
    h("div", {}, badge(role), h("small", { class: "muted" }, String(index),
      archived && index < window_start && !isPrompt && " · archived")),
    stored(readable(message) || text, role === "tool" ? "code" : "prose", 600));
}

/** @param {string} id @param {SessionSummary} summary */
function entries(id, summary) {
  if (summary.entries === 0) return empty("No entries yet");
  const asked = Number(here().params.entry);
  const first = Number.isInteger(asked) ? asked : summary.entries;
  return paged(summary.entries, ENTRIES, (start, end) => load(async () => {
    /** @type {{entries: Entry[]}} */
    const page = await get(at`sessions/${id}/entries/${`${start}-${end - 1}`}`);
    requestAnimationFrame(() => document.querySelector(".message[aria-current]")?.scrollIntoView({ block: "center" }));
    return page.entries.map((entry) => entryRow(entry, summary));
  }), first);
}

/** @param {SessionSummary} summary */
function settings(summary) {
  const { forked_from, goals, tools, allowed_tools, unresolved_errors, project_id, user_id, revision, entries: held } = summary;
  // A popped entry counts twice in the revision: when it came, and when it went.
  const popped = (revision - held) / 2;
  const masked = tools.filter((tool) => !allowed_tools.includes(tool));
  const tags = (/** @type {string[]} */ names) => names.length > 0 && h("div", { class: "line" }, names.map(tag));
  const lines = (/** @type {string[]} */ texts) => texts.length > 0 && texts.map((text) => h("div", {}, brief(text, 240)));
  return facts([
    ["Project", project_id ?? "none"],
    ["User", user_id],
    ["Fork of", forked_from && h("a", { href: address("sessions", forked_from) }, brief(forked_from, 60))],
    ["Popped", popped > 0 && `${number(popped)}, at revision ${number(revision)}`],
    ["Goals", lines(goals)],
    ["Tools", tags(allowed_tools)],
    ["Masked", tags(masked)],
    ["Open errors", lines(unresolved_errors.map(({ index, text }) => `Entry ${index}: ${text}`))],
  ]);
}

/** @param {string} id */
async function body(id) {
  /** @type {[SessionSummary, ReceiptPage]} */
  const [summary, page] = await Promise.all([
    get(at`sessions/${id}`),
    get("receipts", { session: id, cursor: here().params.cursor, limit: TURNS }),
  ]);
  // Each user who builds on a shared session has a window and a cache of their own.
  const receipts = page.receipts.filter(({ user_id }) => user_id === presentUser());
  const intact = receipts.filter((turn) => !turn.erased);
  const erased = receipts.length - intact.length;
  const isLastErased = !here().params.cursor && receipts[0]?.erased;
  const last = isLastErased ? null : summary.last_build;
  const total = (/** @type {"tokens" | "reused_tokens"} */ field) => sum(intact.map((turn) => turn[field]));
  return [
    figures([
      ["Entries", number(summary.entries), summary.archived ? `${summary.archived.replace("-", "–")} archived` : "none archived"],
      ["Latest request", last ? number(last.tokens) : "–", last ? `of ${count(last.budget, "token")}` : isLastErased && "erased"],
      ["Reused", intact.length ? percent(total("reused_tokens"), total("tokens")) : "–",
        [`over ${count(intact.length, "turn")}`, erased > 0 && `, without ${number(erased)} erased`]],
      ["Compactions", last ? number(last.compactions) : "–"],
    ]),
    panel("Tokens per turn", turns(id, page, receipts)),
    columns(panel("Entries", entries(id, summary)), [
      panel("Compactions and other breaks", breaks(receipts)),
      panel("Context tree", load(() => contextTree(id)), muted("priority")),
      panel("Settings", padded(settings(summary))),
    ]),
  ];
}

/** @param {string} id */
export function sessionPage(id) {
  const timeline = h("a", { href: address("timeline", "", { subject: id }) }, "In the timeline");
  return [heading(id, timeline, "sessions"), load(() => body(id))];
}
