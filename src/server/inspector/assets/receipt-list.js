// Receipts in a table.

import { get, getGlobal, newestPosition } from "./api.js";
import { gauge } from "./bars.js";
import { fill, h } from "./dom.js";
import { brief, count, isShortId, number, percent, shortId } from "./format.js";
import { load, onRequest } from "./load.js";
import { badge, button, empty, footer, muted, table, time, whose } from "./parts.js";
import { address } from "./route.js";
import { grant, within } from "./token.js";

/** In a longer log than this, reading every receipt waits to be asked for. */
const SHORT_LOG = 20_000;

/** @param {ListedReceipt} receipt */
export const receiptAddress = ({ receipt, project_id, user_id }) => address("receipts", receipt, within(project_id, user_id));

/** The receipt that a short id stands for, in any project. @param {string} text @returns {Promise<ListedReceipt | undefined>} */
export async function receiptOfShortId(text) {
  if (!isShortId(text)) return undefined;
  return (await getGlobal("receipts", { id_suffix: text, all_projects: !grant.bound_to, limit: 1 })).receipts[0];
}

/** @param {Receipt} it */
const spending = (it) => [
  it.form,
  it.as_sent ? muted("as sent") : gauge(it),
  number(it.tokens),
  it.session === null ? muted("–") : percent(it.reused_tokens, it.tokens),
];

/** @param {ListedReceipt[]} receipts */
export function receiptTable(receipts) {
  return table(["Receipt", "For*", "Form", "Budget used", "Tokens>", "Reused>", "Served>"], receipts.map((it) => [
    h("a", { href: receiptAddress(it) }, h("code", {}, shortId(it.receipt))),
    h("div", { class: "line" },
      whose(it.user_id),
      it.session !== null
        && h("a", { href: address("sessions", it.session, within(it.project_id, it.user_id)) }, brief(it.session, 40)),
      it.erased ? badge("erased") : it.query ? h("span", {}, brief(it.query, 100)) : it.session === null && muted("no query"),
      it.prefix_break && badge(it.prefix_break, "warn")),
    ...(it.erased ? Array.from({ length: 4 }, () => muted("–")) : spending(it)),
    time(it.time),
  ]));
}

/** The receipts that served an element or a frame. @param {string} served Its id. */
export function servedIn(served) {
  const slot = h("div", { tabindex: -1 });
  /** @param {string} [cursor] */
  async function page(cursor) {
    /** @type {ReceiptPage} */
    const { receipts, next_cursor } = await get("receipts", { served, cursor, limit: 10 });
    if (receipts.length === 0) return empty("No context has served it");
    const turn = (/** @type {string} */ label, /** @type {string | undefined} */ to) => button(label, () => {
      fill(slot, load(() => page(to)));
      slot.focus();
    });
    return [
      receiptTable(receipts),
      (cursor || next_cursor) && footer(count(receipts.length, "receipt"),
        cursor && turn("Newest", undefined), next_cursor && turn("Older", next_cursor)),
    ];
  }
  fill(slot, load(async () => ((await newestPosition()) <= SHORT_LOG
    ? page()
    : onRequest("This reads every receipt, which takes a while in a log of this length.", "Find them", page))));
  return slot;
}
