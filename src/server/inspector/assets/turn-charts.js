// A window's turns as charts: their tokens, how much of each a cache could serve and did, and their cost.

import { chart } from "./chart.js";
import { h } from "./dom.js";
import { count, moment, money, percent, sum, words } from "./format.js";
import { paged } from "./pager.js";
import { muted, padded, panel } from "./parts.js";
import { receiptAddress } from "./receipt-list.js";
import { isBroken, sizeOf, usageOf } from "./turns.js";

/** @import { Column } from "./chart.js" */
/** @import { Turn } from "./turns.js" */

const TURNS = 100;

/**
 * @param {Turn[]} turns
 * @param {(turn: Turn, receipt: Receipt) => Omit<Column, "label" | "href">} measure @returns {Column[]}
 */
function columnsOf(turns, measure) {
  return turns.map((turn) => {
    const { receipt } = turn;
    /** @type {Omit<Column, "label" | "href">} */
    const column = receipt.erased ? { told: "erased", parts: [], mark: "erased" } : measure(turn, receipt);
    const told = `Turn ${turn.number}, ${moment(receipt.time)}: ${column.told}`;
    return { ...column, told, label: String(turn.number), href: receiptAddress(receipt) };
  });
}

/** @param {Turn[]} turns @param {boolean} isHalf */
function tokenChart(turns, isHalf) {
  return chart("Tokens per turn", columnsOf(turns, (turn, { as_sent, budget, prefix_break }) => {
    const { tokens, reused } = sizeOf(turn);
    const cause = prefix_break ? `, prefix broken by ${words(prefix_break)}` : "";
    return {
      told: `${count(tokens, "token")}, ${percent(reused, tokens)} reused${cause}`,
      parts: [{ name: "Reused", value: reused, colour: "reused" }, { name: "New", value: tokens - reused, colour: "new" }],
      limit: as_sent ? undefined : budget,
      mark: isBroken(turn) && "break",
    };
  }), { isHalf });
}

/** @param {Turn[]} turns */
function reuseChart(turns) {
  const share = (/** @type {number} */ part, /** @type {number} */ all) => Math.min(100, all ? (100 * part) / all : 0);
  return chart("Cache reuse per turn", columnsOf(turns, (turn, { tokens, reused_tokens, as_sent }) => {
    const usage = usageOf(turn);
    const parts = [{ name: as_sent ? "Messages repeated" : "Repeated", value: share(reused_tokens, tokens), colour: "new" }];
    if (usage) {
      parts.push({ name: "Cached by the provider", value: share(usage.cached_tokens, usage.input_tokens), colour: "provider" });
    }
    return { told: parts.map(({ name, value }) => `${Math.round(value)}% ${name.toLowerCase()}`).join(", "), parts };
  }), { isHalf: true, isLines: true, most: 100, format: (value) => `${value}%` });
}

/** @param {Turn[]} turns */
function costChart(turns) {
  return chart("Cost per turn", columnsOf(turns, ({ calls }) => {
    const costs = calls.flatMap(({ cost }) => cost ?? []);
    return costs.length
      ? { told: `cost ${money(sum(costs))}`, parts: [{ name: "Cost", value: sum(costs), colour: "output" }] }
      : { told: "no cost is known", parts: [] };
  }), { isHalf: true, finest: 1e-9, format: money });
}

/** @param {Turn[]} turns Oldest first. @param {string} [label] Their window's. */
export function turnCharts(turns, label) {
  const isPriced = turns.some(({ calls }) => calls.some(({ cost }) => cost !== null));
  return paged(turns.length, TURNS, (start, end) => {
    const shown = turns.slice(start, end);
    const tokens = panel("Tokens per turn", padded(tokenChart(shown, !isPriced)), muted(label));
    const reuse = panel("Cache reuse per turn", padded(reuseChart(shown)));
    return isPriced
      ? [tokens, h("div", { class: "halves" }, reuse, panel("Cost per turn", padded(costChart(shown))))]
      : h("div", { class: "halves" }, tokens, reuse);
  }, { name: "turns", first: turns.length });
}
