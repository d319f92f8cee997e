// A session's turns as columns: the tokens that repeated the request before, and those that were new.

import { swatch } from "./bars.js";
import { h, svg } from "./dom.js";
import { moment, number, percent, words } from "./format.js";
import { receiptAddress } from "./receipt-list.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [1000, 230, 52, 22, 24];

/** A round step that divides `most` into five parts or fewer. @param {number} most */
function tickStep(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most / 5, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power * 5 >= most) ?? 10);
}

/** @param {ListedReceipt} turn */
function describe(turn) {
  if (turn.erased) return `${moment(turn.time)}: erased`;
  const { time, form, tokens, budget, reused_tokens, prefix_break } = turn;
  const cause = prefix_break ? `, prefix broken by ${words(prefix_break)}` : "";
  const size = `${number(tokens)} of ${number(budget)} tokens`;
  return `${moment(time)}, ${form}: ${size}, ${percent(reused_tokens, tokens)} reused${cause}`;
}

/** @param {KeyboardEvent & {target: Element}} event */
function moveFocus({ key, target }) {
  const next = key === "ArrowLeft" ? target.previousSibling : key === "ArrowRight" && target.nextSibling;
  if (next instanceof SVGAElement) next.focus();
}

/** @param {ListedReceipt[]} turns Oldest first. */
export function turnChart(turns) {
  const intact = turns.filter((turn) => !turn.erased);
  const largest = Math.max(1, ...intact.map(({ tokens }) => tokens));
  // A budget far above every turn would flatten them all.
  const most = Math.max(largest, ...intact.map(({ budget }) => (budget <= 3 * largest ? budget : 0)));
  const y = (/** @type {number} */ tokens) => HEIGHT - BOTTOM - (tokens / most) * (HEIGHT - BOTTOM - TOP);
  const slot = (WIDTH - LEFT) / Math.max(turns.length, 8);
  const ticks = Array.from({ length: Math.floor(most / tickStep(most)) + 1 }, (_, index) => index * tickStep(most));
  const readout = h("span", { class: "readout muted" }, "Choose a turn to open its receipt");

  const columns = turns.map((turn, index) => {
    const left = LEFT + index * slot;
    const block = (/** @type {string} */ colour, /** @type {number} */ low, /** @type {number} */ high) =>
      svg("rect", { "data-colour": colour, x: left + slot * 0.16, width: slot * 0.68, y: y(high), height: y(low) - y(high) });
    const tell = () => (readout.textContent = describe(turn));
    const href = receiptAddress(turn);
    // The chart is one stop for Tab, and the arrow keys move within it.
    const keys = { tabindex: index === turns.length - 1 ? 0 : -1, onkeydown: moveFocus, onfocus: tell };
    return svg("a", { class: "turn", href, "aria-label": describe(turn), onmouseenter: tell, ...keys },
      svg("rect", { class: "hit", x: left, width: slot, y: 0, height: HEIGHT - BOTTOM }),
      turn.erased ? svg("text", { class: "small", x: left + slot / 2, y: y(0) - 4, "text-anchor": "middle" }, "×") : [
        block("reused", 0, turn.reused_tokens),
        block("new", turn.reused_tokens, turn.tokens),
        turn.budget <= most && svg("path", { class: "limit", d: `M${left} ${y(turn.budget)}h${slot}` }),
        turn.prefix_break && svg("path", { class: "break", d: `M${left + slot / 2} ${y(turn.tokens) - 4}l-5 -9h10z` }),
      ]);
  });
  const label = (/** @type {ListedReceipt} */ turn, /** @type {number} */ x, /** @type {string} */ anchor) =>
    svg("text", { class: "small", x, y: HEIGHT - 6, "text-anchor": anchor }, moment(turn.time));
  return [
    h("div", { class: "scrolls" },
      svg("svg", { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "group", "aria-label": "Tokens per turn" },
        intact.length > 0 && ticks.map((tick) => [
          svg("path", { class: "grid", d: `M${LEFT} ${y(tick)}H${WIDTH}` }),
          svg("text", { class: "small", x: LEFT - 8, y: y(tick) + 4, "text-anchor": "end" }, number(tick)),
        ]),
        columns,
        label(turns[0], LEFT, "start"),
        turns.length > 3 && label(turns[turns.length - 1], LEFT + turns.length * slot, "end"))),
    h("ul", { class: "legend" },
      h("li", {}, swatch("reused"), "Reused"),
      h("li", {}, swatch("new"), "New"),
      h("li", {}, h("i", { class: "key-break" }), "Prefix broke"),
      intact.length < turns.length && h("li", {}, "× Erased"),
      intact.some(({ budget }) => budget <= most) && h("li", {}, h("i", { class: "key-limit" }), "Budget"),
      h("li", { class: "last" }, readout)),
  ];
}
