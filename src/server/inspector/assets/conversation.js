// A session's entries, with each request to a model at the place where it was made.

import { callAddress, callLine, noRequest, readCall, replyText } from "./call.js";
import { h } from "./dom.js";
import { entryRow, readEntries } from "./entry.js";
import { count, percent } from "./format.js";
import { load } from "./load.js";
import { paged } from "./pager.js";
import { badge, empty, folded, muted, padded, time } from "./parts.js";
import { messages } from "./prompt.js";
import { receiptAddress } from "./receipt-list.js";
import { here } from "./route.js";
import { isBroken, sizeOf, windowLabel, windowsOf } from "./turns.js";

/** @import { Turn } from "./turns.js" */

const ENTRIES = 20;
/** How many entries lead up to the one that the address names. */
const LEAD = 2;

/** @param {Call} listed */
async function exchange(listed) {
  const { call, prompt } = await readCall(listed.id);
  return h("div", { class: "exchange" },
    h("h3", {}, "Request"), prompt ? messages(prompt, undefined, 6) : padded(muted(noRequest(call))),
    h("h3", {}, "Reply"), padded(replyText(call), h("div", {}, h("a", { href: callAddress(call) }, "Open the call"))));
}

/** @param {Turn} turn @param {Receipt} receipt @param {boolean} isLabelled */
function turnRow(turn, receipt, isLabelled) {
  const { tokens, reused } = sizeOf(turn);
  return h("div", { class: "turn", "data-row": true },
    h("div", { class: "line" },
      h("a", { href: receiptAddress(receipt) }, `Turn ${turn.number}`),
      muted(`${count(tokens, "token")}, ${percent(reused, tokens)} reused`, isLabelled && ` · ${windowLabel(receipt)}`),
      isBroken(turn) && badge(receipt.prefix_break ?? "prefix broke", "warn"),
      time(receipt.time)),
    turn.calls.map((call) => folded(callLine(call), () => load(() => exchange(call)))));
}

/**
 * @param {string} id @param {SessionSummary} summary @param {Turn[]} turns
 * @param {number} archivedBefore Where the window starts, or 0 if nothing is archived.
 */
export function conversation(id, { entries: total, system_prompt }, turns, archivedBefore) {
  if (total === 0) return empty("No entries yet");
  const asked = Number.parseInt(here().params.entry ?? "", 10);
  const isLabelled = windowsOf(turns).size > 1;
  // A turn whose entries were taken back stands at the end.
  const turnsAfter = (/** @type {number} */ index) => turns.map((turn) => !turn.receipt.erased
    && Math.max(1, Math.min(turn.receipt.entries ?? 0, total)) === index + 1 && turnRow(turn, turn.receipt, isLabelled));
  /** @param {Entry} entry */
  function row(entry) {
    const { index } = entry;
    const isArchived = index < archivedBefore && !(index >= system_prompt.start && index < system_prompt.end);
    return [entryRow(entry, [String(index), isArchived && " · archived"], index === asked), turnsAfter(index)];
  }
  return paged(total, ENTRIES, (start, end) => load(async () => {
    const entries = await readEntries(id, start, end - 1);
    requestAnimationFrame(() => document.querySelector(".message[aria-current]")?.scrollIntoView({ block: "center" }));
    return entries.map(row);
  }), { name: "entries", first: Number.isNaN(asked) ? total : asked - LEAD, base: 0 });
}
