// Showing a long list in parts.

import { fill, h } from "./dom.js";
import { number } from "./format.js";
import { button, footer, step } from "./parts.js";
import { amended, here, remember } from "./route.js";

const MATCHES = 50;

/**
 * Shows a list a page at a time.
 * @param {number} total @param {number} size @param {(start: number, end: number) => Child} draw
 * @param {object} [options]
 * @param {string} [options.name] The parameter of the address that keeps the page.
 * @param {number} [options.first] The index to begin at, unless that leaves less than a page.
 * @param {number} [options.base] The number that the first item goes by.
 */
export function paged(total, size, draw, { name, first = 0, base = 1 } = {}) {
  const [body, status] = [h("div"), h("span")];
  let start = 0;
  const [back, on] = [button("Previous", () => turn(start - size)), button("Next", () => turn(start + size))];
  /** @param {number} wanted */
  function show(wanted) {
    start = Math.max(0, wanted);
    const end = Math.min(start + size, total);
    fill(body, draw(start, end));
    status.textContent = `${number(start + base)}–${number(end - 1 + base)} of ${number(total)}`;
    // Not `disabled`, which would take the focus away.
    back.ariaDisabled = String(start === 0);
    on.ariaDisabled = String(end === total);
  }
  /** @param {number} wanted */
  function turn(wanted) {
    if (wanted <= -size || wanted >= total) return;
    if (name) remember({ [name]: Math.max(0, wanted) });
    show(wanted);
  }
  const kept = name ? Number.parseInt(here().params[name] ?? "", 10) : NaN;
  if (total > 0) show(kept < total ? kept : Math.min(first, total - size));
  return [body, total > size && footer(status, back, on)];
}

/** How many matches a search is to ask for. A ranking has no cursor, so its list grows instead. */
export const searchLimit = () => Math.max(MATCHES, Number.parseInt(here().params.limit ?? "", 10) || 0);

/** @param {number} shown @param {number} total */
export function searchFooter(shown, total) {
  return footer(`${number(shown)} of ${number(total)}`,
    shown < total && shown === searchLimit() && step("Show more", amended({ limit: 2 * shown })));
}
