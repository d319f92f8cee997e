// Bars that show the parts of a whole.

import { h } from "./dom.js";
import { number, percent, sum } from "./format.js";

/** @typedef {{name: string, value: number, colour: string}} Share */

/**
 * The policy forbids a style attribute, but not the style object.
 * @param {HTMLElement} element @param {number} part @param {number} all
 */
export function sized(element, part, all) {
  element.style.width = `${all ? (100 * part) / all : 0}%`;
  return element;
}

/** @param {string} colour */
export const swatch = (colour) => h("i", { class: "swatch", "data-colour": colour });

/** @param {Share[]} shares */
export function bar(shares) {
  const all = sum(shares.map(({ value }) => value));
  const present = shares.filter(({ value }) => value > 0);
  const told = present.map(({ name, value }) => `${name}: ${number(value)}`);
  return h("div", { class: "bar", role: "img", "aria-label": told.join(", ") || "nothing" },
    present.map(({ value, colour }, index) => sized(h("i", { "data-colour": colour, title: told[index] }), value, all)));
}

/** @param {Share[]} shares */
export function legend(shares, all = sum(shares.map(({ value }) => value))) {
  return h("ul", { class: "legend" }, shares.map(({ name, value, colour }) =>
    h("li", {}, swatch(colour), name, h("b", {}, number(value)), h("span", { class: "muted" }, percent(value, all)))));
}

/** A context's share of its budget, small enough for a table. @param {Spending} spending */
export function gauge({ tokens, budget, reused_tokens }) {
  return h("div", { class: "gauge" }, bar([
    { name: "Reused", value: reused_tokens, colour: "reused" },
    { name: "New", value: tokens - reused_tokens, colour: "new" },
    { name: "Unused", value: budget - tokens, colour: "unused" },
  ]));
}
