// One session: its turns, its conversation, where its cached prefix broke, and its context tree.

import { at, get, presentUser } from "../api.js";
import { breakList } from "../break-list.js";
import { contextTree } from "../context-tree.js";
import { conversation } from "../conversation.js";
import { append, h } from "../dom.js";
import { brief, count, money, number, percent, sum } from "../format.js";
import { load } from "../load.js";
import { columns, empty, facts, figures, heading, muted, notice, padded, panel, tag, timelineLink } from "../parts.js";
import { windowKey } from "../receipt.js";
import { address, here } from "../route.js";
import { within } from "../token.js";
import { turnCharts } from "../turn-charts.js";
import { readTurns, sizeOf, windowLabel, windowsOf } from "../turns.js";

/** @import { Fork, Turn } from "../turns.js" */

const MOST_FORKS = 5;

/** A client that edits its history goes on in a fork, under an id that it never chose. @param {Fork[]} forks */
function forkNotice(forks) {
  const links = forks.slice(-MOST_FORKS).reverse().map(({ id, record }, index) => [
    index > 0 && ", ",
    h("a", { href: address("sessions", id, within(record.project, record.user_id)) }, brief(id, 60)),
  ]);
  return forks.length > 0 && notice("busy", `Not counted here: the turns and breaks of ${count(forks.length, "fork")}, `,
    links, forks.length > MOST_FORKS && `, and ${number(forks.length - MOST_FORKS)} older`);
}

/** @param {string} id @param {Map<string, Receipt>} windows @param {Receipt | undefined} chosen */
function windowChoice(id, windows, chosen) {
  return windows.size > 1 && h("div", { class: "windows", role: "group", "aria-label": "Windows" },
    muted("Each window has a cache of its own:"),
    [...windows].map(([key, receipt]) => h("a", {
      class: "button",
      href: address("sessions", id, { window: key }),
      "aria-current": receipt === chosen && "true",
      "data-keep": key,
    }, windowLabel(receipt))));
}

/**
 * The range of the entries that a window has archived. The summary knows only the window that was built last,
 * but also of a compaction since.
 * @param {SessionSummary} summary @param {Receipt | undefined} older The latest receipt of any other window.
 */
function archivedRange({ archived, window_start, system_prompt }, older) {
  if (!older) return archived === null ? undefined : [Number.parseInt(archived, 10), window_start];
  const [first, end] = [system_prompt.start === 0 ? system_prompt.end : 0, older.window_start ?? 0];
  return end > first ? [first, end] : undefined;
}

/** @param {Turn[]} turns A window's, with those that are erased. @returns {[string, Child, Child?][]} */
function windowFigures(turns) {
  const intact = turns.filter(({ receipt }) => !receipt.erased);
  const [sizes, erased, last] = [intact.map(sizeOf), turns.length - intact.length, turns.at(-1)];
  const total = (/** @type {"tokens" | "reused"} */ field) => sum(sizes.map((size) => size[field]));
  const compactions = intact.filter(({ receipt }) => receipt.prefix_break === "compaction").length;
  return [
    last && !last.receipt.erased
      ? ["Latest request", number(sizeOf(last).tokens),
        last.receipt.as_sent ? "tokens" : `of ${count(last.receipt.budget, "token")}`]
      : ["Latest request", "–", last && "erased"],
    ["Reused", intact.length ? percent(total("reused"), total("tokens")) : "–",
      [`over ${count(intact.length, "turn")}`, erased > 0 && `, without ${number(erased)} erased`]],
    ["Compactions", intact.length ? number(compactions) : "–"],
  ];
}

/** @param {string} id @param {Call[]} calls @returns {[string, Child, Child?][]} */
function costFigures(id, calls) {
  const costs = calls.flatMap(({ cost }) => cost ?? []);
  const link = h("a", { href: address("calls", "", { session: id }) }, count(calls.length, "call"));
  const unpriced = costs.length < calls.length && `, ${number(calls.length - costs.length)} not priced`;
  return calls.length ? [["Cost of the session", money(costs.length ? sum(costs) : null), [link, unpriced]]] : [];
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

/** @param {string} id @param {HTMLElement} lead */
async function body(id, lead) {
  /** @type {[SessionSummary, Awaited<ReturnType<typeof readTurns>>]} */
  const [summary, { turns, calls, forks, others }] = await Promise.all([get(at`sessions/${id}`), readTurns(id)]);
  const receipts = h("a", { href: address("receipts", "", { session: id }) }, "All its receipts");
  append(lead, timelineLink(id, summary.project_id), " · ", receipts);
  const windows = windowsOf(turns);
  const latest = [...windows.values()].at(0);
  const chosen = windows.get(here().params.window ?? "") ?? latest;
  const own = turns.filter(({ receipt }) => receipt.erased || (chosen && windowKey(receipt) === windowKey(chosen)));
  const archived = archivedRange(summary, chosen === latest ? undefined : chosen);
  return [
    others > 0 && notice("busy", `Not counted here: ${count(others, "turn")} for ${presentUser() ? "no user" : "end users"}.`),
    forkNotice(forks),
    windowChoice(id, windows, chosen),
    figures([
      ["Entries", number(summary.entries), archived ? `${archived[0]}–${archived[1] - 1} archived` : "none archived"],
      ...windowFigures(own),
      ...costFigures(id, calls),
    ]),
    turnCharts(own, chosen && windowLabel(chosen)),
    columns(panel("Conversation", conversation(id, summary, turns, archived?.[1] ?? 0)), [
      panel("Compactions and other breaks", own.length
        ? breakList(own)
        : empty("No context has been built for it", "`annal context build --session ID` builds one.")),
      panel("Context tree", load(() => contextTree(id)), muted("priority")),
      panel("Settings", padded(settings(summary))),
    ]),
  ];
}

/** @param {string} id */
export function sessionPage(id) {
  const lead = h("span");
  return [heading(id, lead, "sessions"), load(() => body(id, lead))];
}
