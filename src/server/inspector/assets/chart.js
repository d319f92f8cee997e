// A chart of stacked columns, or of lines, in which each step along the axis is a link.

import { swatch } from "./bars.js";
import { fill, h, svg } from "./dom.js";
import { number, sum } from "./format.js";

/** @import { Share } from "./bars.js" */

/**
 * @typedef {object} Column
 * @property {string} label For the axis.
 * @property {string} told All that it shows, in words.
 * @property {string} href
 * @property {Share[]} parts From the bottom up. In a chart of lines, each is a point on the line of its name.
 * @property {number} [limit]
 * @property {"break" | "erased" | false} [mark]
 */

const [HEIGHT, LEFT, TOP, BOTTOM] = [200, 56, 22, 24];
const [FEWEST_SLOTS, LABEL_WIDTH, GUTTERS] = [8, 48, 60];

/** Round values that divide `most` into five parts or fewer. @param {number} most @param {number} finest */
function ticksTo(most, finest) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most / 5, finest)));
  const step = power * ([1, 2, 5].find((factor) => factor * power * 5 >= most) ?? 10);
  return Array.from({ length: Math.floor(most / step + 1e-9) + 1 }, (_, index) => index * step);
}

/** @param {KeyboardEvent & {target: Element}} event */
function moveFocus({ key, target }) {
  const next = key === "ArrowLeft" ? target.previousSibling : key === "ArrowRight" && target.nextSibling;
  if (next instanceof SVGAElement) next.focus();
}

/** @param {Column[]} columns */
const seriesOf = (columns) => new Map(columns.flatMap(({ parts }) => parts.map(({ name, colour }) => [name, colour])));

/** @param {Column[]} columns @param {number} most */
function legend(columns, most) {
  const has = (/** @type {string} */ wanted) => columns.some(({ mark }) => mark === wanted);
  return h("ul", { class: "legend" },
    [...seriesOf(columns)].map(([name, colour]) => h("li", {}, swatch(colour), name)),
    has("break") && h("li", {}, h("i", { class: "key-break" }), "Prefix broke"),
    has("erased") && h("li", {}, "× Erased"),
    columns.some(({ limit = Infinity }) => limit <= most) && h("li", {}, h("i", { class: "key-limit" }), "Budget"));
}

/** The top of the scale. A limit far above every column would flatten them all. @param {Column[]} columns */
function topOf(columns) {
  const largest = Math.max(...columns.map(({ parts }) => sum(parts.map(({ value }) => value)))) || 1;
  return Math.max(largest, ...columns.map(({ limit = 0 }) => (limit <= 3 * largest ? limit : 0)));
}

/**
 * @param {string} title @param {Column[]} columns
 * @param {object} [options]
 * @param {boolean} [options.isHalf] It shares its row with another.
 * @param {boolean} [options.isLines]
 * @param {number} [options.most] The top of the scale.
 * @param {number} [options.finest] The smallest step of the scale.
 * @param {(value: number) => string} [options.format]
 */
export function chart(title, columns, { isHalf, isLines, most = topOf(columns), finest = 1, format = number } = {}) {
  // In a narrow window it is drawn narrower, so that it shows every column and its labels keep their size.
  const width = Math.min(isHalf ? 500 : 1000, innerWidth - GUTTERS);
  const slot = (width - LEFT) / Math.max(columns.length, FEWEST_SLOTS);
  const x = (/** @type {number} */ index) => LEFT + (index + 0.5) * slot;
  const y = (/** @type {number} */ value) => HEIGHT - BOTTOM - (value / most) * (HEIGHT - BOTTOM - TOP);
  const readout = h("div", { class: "readout muted" });

  /** @param {Column} column @param {number} index */
  function draw({ told, href, parts, limit = Infinity, mark }, index) {
    let top = 0;
    const shapes = parts.map(({ colour, value }) => {
      if (isLines) return svg("circle", { "data-colour": colour, cx: x(index), cy: y(value), r: Math.min(3.5, slot / 2.5) });
      top += value;
      const box = { x: x(index) - slot * 0.34, width: slot * 0.68, y: y(top), height: y(0) - y(value) };
      return svg("rect", { "data-colour": colour, ...box });
    });
    const tell = () => fill(readout, told);
    // The chart is one stop for Tab, and the arrow keys move within it.
    const keys = { tabindex: index === columns.length - 1 ? 0 : -1, onkeydown: moveFocus, onfocus: tell };
    return svg("a", { class: "column", href, "aria-label": told, onmouseenter: tell, ...keys },
      svg("rect", { class: "hit", x: x(index) - slot / 2, width: slot, y: 0, height: HEIGHT - BOTTOM }),
      shapes,
      limit <= most && svg("path", { class: "limit", d: `M${x(index) - slot / 2} ${y(limit)}h${slot}` }),
      mark === "break" && svg("path", { class: "break", d: `M${x(index)} ${y(top) - 4}l-5 -9h10z` }),
      mark === "erased" && svg("text", { class: "small", x: x(index), y: y(0) - 4, "text-anchor": "middle" }, "×"));
  }

  /** @param {[string, string]} series */
  function line([name, colour]) {
    const points = columns.flatMap(({ parts }, index) =>
      parts.filter((part) => part.name === name).map(({ value }) => `${x(index)},${y(value)}`));
    return svg("polyline", { "data-colour": colour, points: points.join(" ") });
  }

  const [viewBox, labelEvery] = [`0 0 ${width} ${HEIGHT}`, Math.ceil(LABEL_WIDTH / slot)];
  return [
    h("div", { class: "scrolls" },
      svg("svg", { class: "chart", viewBox, role: "group", "aria-label": title },
        seriesOf(columns).size > 0 && ticksTo(most, finest).map((tick) => [
          svg("path", { class: "grid", d: `M${LEFT} ${y(tick)}H${width}` }),
          svg("text", { class: "small", x: LEFT - 8, y: y(tick) + 4, "text-anchor": "end" }, format(tick)),
        ]),
        isLines && [...seriesOf(columns)].map(line),
        columns.map(draw),
        columns.map(({ label }, index) => index % labelEvery === 0
          && svg("text", { class: "small axis", x: x(index), y: HEIGHT - 6, "text-anchor": "middle" }, label)))),
    legend(columns, most),
    readout,
  ];
}
