// What a context held and left out. Text comes from the events that its receipt names, so it is as it was served.

import { recordAt } from "./api.js";
import { swatch } from "./bars.js";
import { colourOf } from "./budget.js";
import { h } from "./dom.js";
import { brief, number, words } from "./format.js";
import { load } from "./load.js";
import { paged } from "./pager.js";
import { badge, empty, muted, padded, panel } from "./parts.js";
import { address } from "./route.js";
import { ofUser } from "./token.js";

/** @typedef {{event: LoggedEvent, user: string | undefined}} Source */
/** @typedef {(index: number) => Promise<Source | undefined>} Sources The event behind each included item. */

const PAGE = 12;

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
  damaged: "Its record is damaged",
};

/** @param {any} part @returns {string | undefined} */
function eventOf(part) {
  if (part?.correction) return eventOf(part.correction.of);
  return (part?.element ?? part?.passages)?.body ?? part?.frame?.frame ?? part?.excerpt;
}

/** @param {Record<string, any>} logged A receipt's payload. @returns {Sources} */
export function sourcesOf(logged) {
  /** One record can have many of them. @type {Map<number, Promise<LogRecord | undefined>>} */
  const records = new Map();
  return async (index) => {
    const id = eventOf(logged.included?.[index]?.part);
    if (id === undefined) return undefined;
    const position = Number.parseInt(id, 10);
    if (!records.has(position)) records.set(position, recordAt(position));
    const record = await records.get(position)?.catch((error) => {
      records.delete(position);
      throw error;
    });
    const event = record?.events.find((it) => it.id === id);
    return event && { event, user: record?.user_id };
  };
}

/** @param {ContextItem} item @param {Receipt} receipt @param {Source} [source] */
function itemName({ kind, id, name, path, lines, first, last }, { session, user_id }, source) {
  if (path && lines) return h("code", {}, `${brief(path, 60)}:${lines[0]}–${lines[1]}`);
  if (path) return h("a", { href: address("files", path) }, brief(path, 60));
  if (id) {
    const params = { ...ofUser(source ? source.user : user_id), revision: source?.event.skeleton.revision };
    return h("a", { href: address("memories", id, params) }, brief(id, 60));
  }
  if (first === undefined) return name ? `tool ${brief(name, 60)}` : kind;
  const range = first === last ? `entry ${first}` : `entries ${first}–${last}`;
  const label = kind === "entries" ? range : `${brief(name ?? kind, 60)}, ${range}`;
  return session === null ? label : h("a", { href: address("sessions", session, { ...ofUser(user_id), entry: first }) }, label);
}

/** @param {ContextItem} item @param {Receipt} receipt @param {string} why @param {Source} [source] */
function itemRow(item, receipt, why, source) {
  const text = source?.event.payload?.content;
  return h("li", { "data-row": true },
    swatch(colourOf(item.kind)),
    h("div", {}, itemName(item, receipt, source), " ", item.stale && badge("stale"),
      item.kind === "correction" && badge("correction", "warn"), muted(` · ${why}`),
      text && h("div", {}, brief(text, 160))),
    item.tokens !== undefined && h("span", {}, number(item.tokens)));
}

/** @param {Context} context @param {Receipt} receipt @param {Sources} sources */
export function includedPanel({ included }, receipt, sources) {
  const rows = (/** @type {number} */ start, /** @type {number} */ end) => Promise.all(included.slice(start, end)
    .map(async (item, index) => itemRow(item, receipt, item.reason, item.lines ? undefined : await sources(start + index))));
  const list = paged(included.length, PAGE, (start, end) =>
    load(async () => h("ol", { class: "items" }, await rows(start, end))), { name: "included" });
  return panel("Included", included.length ? list : empty("Nothing"), muted("tokens"));
}

/** @param {Context} context @param {Receipt} receipt */
export function leftOutPanel({ left_out, left_out_counts }, receipt) {
  const counts = Object.entries(left_out_counts).map(([reason, total]) => badge(`${number(total)} ${reason}`));
  if (left_out.length === 0 && counts.length === 0) return panel("Left out", empty("Nothing in scope was left out"));
  return panel("Left out", [
    paged(left_out.length, PAGE, (start, end) => h("ol", { class: "items" }, left_out.slice(start, end)
      .map((item) => itemRow(item, receipt, OMISSIONS[item.reason] ?? words(item.reason)))), { name: "left_out" }),
    left_out.length >= 50 && padded(muted("A receipt names the first 50, and counts the rest.")),
  ], counts);
}
