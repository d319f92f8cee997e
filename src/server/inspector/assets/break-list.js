// The turns of a session at which the cached prefix broke.

import { causeList, firstChange } from "./breaks.js";
import { h } from "./dom.js";
import { count, number } from "./format.js";
import { load } from "./load.js";
import { paged } from "./pager.js";
import { empty, folded, muted, time } from "./parts.js";
import { compare } from "./prefix.js";
import { receiptAddress } from "./receipt-list.js";
import { served } from "./receipt.js";
import { amended } from "./route.js";
import { hasOtherModel, isBroken, sizeOf } from "./turns.js";

/** @import { Turn } from "./turns.js" */

/** @param {Turn} turn */
async function explain(turn) {
  const { receipt, before } = turn;
  const [old, now] = before ? await Promise.all([served(before.receipt.receipt), served(receipt.receipt)]) : [];
  if (!old?.context.verified || !now?.context.verified) {
    return receipt.prefix_break ? causeList([receipt.prefix_break]) : muted("Part of it was erased, so the cause is unknown.");
  }
  const { causes, change } = await compare(old, now);
  // A built request names no model, so only its calls show that.
  const all = [...new Set([...causes, ...(hasOtherModel(turn) ? ["model"] : [])])];
  return [
    causeList(all.length ? all : ["cache_miss"]),
    change && folded(muted("The first difference"), () => firstChange(change)),
  ];
}

/** @param {Turn} turn */
function breakRow(turn) {
  const { receipt, before } = turn;
  const entry = (receipt.erased ? 0 : (receipt.entries ?? 0)) - 1;
  return h("li", { "data-row": true },
    h("div", { class: "line" },
      h("a", { href: receiptAddress(receipt) }, h("b", {}, `Turn ${turn.number}`)),
      entry >= 0 && h("a", { href: amended({ entry, entries: undefined }) }, `after entry ${entry}`),
      h("span", {}, before && `${number(sizeOf(before).tokens)} → `, count(sizeOf(turn).tokens, "token")),
      time(receipt.time)),
    load(() => explain(turn), ""));
}

/** Newest first. @param {Turn[]} turns Oldest first. */
export function breakList(turns) {
  const broken = turns.filter(isBroken).reverse();
  if (broken.length === 0) return empty("None in these turns");
  return paged(broken.length, 5, (start, end) =>
    h("ol", { class: "stack" }, broken.slice(start, end).map(breakRow)), { name: "breaks" });
}
