// An element between its neighbours: those that link to it on the left, those that it links to on the right.

import { at, get, isNotFound } from "./api.js";
import { h, svg } from "./dom.js";
import { brief, count, words } from "./format.js";
import { paged } from "./pager.js";
import { empty, more, table } from "./parts.js";
import { address } from "./route.js";

const MOST_PER_SIDE = 8;
const [WIDTH, BOX, BOX_HEIGHT, ROW] = [1000, 220, 46, 58];

/** @typedef {{id: string, element: StoredElement | null}} Neighbour */

/** @param {string} id @returns {Promise<Neighbour>} */
async function lookUp(id) {
  try {
    return { id, element: await get(at`elements/${id}`) };
  } catch (error) {
    if (isNotFound(error)) return { id, element: null };
    throw error;
  }
}

/** @param {Neighbour} neighbour @param {number} x Its left. @param {number} y Its middle. */
function box({ id, element }, x, y, isCentre = false) {
  const state = element && (element.is_active ? element.status : "inactive");
  const kind = element ? element.type + (state === "current" ? "" : `, ${state}`) : "missing";
  const top = y - BOX_HEIGHT / 2;
  const parts = [
    svg("title", {}, `${kind} ${id}: ${brief(element?.name ?? "no element has this id", 200)}`),
    svg("rect", { x, y: top, width: BOX, height: BOX_HEIGHT, rx: 8 }),
    // A nested drawing clips what is wider than it.
    svg("svg", { x: x + 12, y: top, width: BOX - 20, height: BOX_HEIGHT },
      svg("text", { y: 19 }, brief(element?.name || id, 29)),
      svg("text", { y: 35, class: "small" }, brief(`${kind} · ${id}`, 34))),
  ];
  if (isCentre || !element) return svg("g", { class: isCentre ? "node centre" : "node dangling" }, parts);
  return svg("a", { class: "node", href: address("memories", id) }, parts);
}

/** @param {Link} link @param {number[]} from @param {number[]} to @param {boolean} isIncoming */
function arrow(link, [x1, y1], [x2, y2], isIncoming) {
  // It runs level beside the neighbour, where its label is, and bends near the centre.
  const [start, end] = isIncoming ? [x2 - 90, x2 - 8] : [x1, x1 + 82];
  const bend = (start + end) / 2;
  return svg("g", { class: `edge ${link.origin}` },
    svg("title", {}, `${link.origin}, strength ${link.strength}`),
    svg("path", {
      d: `M${x1} ${y1}H${start}C${bend} ${y1} ${bend} ${y2} ${end} ${y2}H${x2 - 7}`,
      "stroke-width": 0.75 + 1.25 * link.strength,
    }),
    svg("path", { class: "tip", d: `M${x2 - 1} ${y2}l-8 -4v8z` }),
    svg("text", {
      class: "small",
      x: isIncoming ? x1 + 8 : x2 - 12,
      y: (isIncoming ? y1 : y2) - 6,
      "text-anchor": isIncoming ? "start" : "end",
    }, brief(words(link.type), 15)));
}

/** @param {Link[]} links */
function linkTable(links) {
  const end = (/** @type {string} */ id) => h("a", { href: address("memories", id) }, brief(id, 40));
  return paged(links.length, 25, (first, last) => table(["From", "Type", "To*", "Origin", "Strength>"],
    links.slice(first, last).map((link) =>
      [end(link.from), brief(link.type, 40), end(link.to), link.origin, link.strength.toFixed(2)])));
}

/** @param {StoredElement} element */
export async function neighbours(element) {
  /** @type {Links} */
  const { incoming, outgoing } = await get(at`elements/${element.id}/links`);
  const all = [...outgoing, ...incoming];
  if (all.length === 0) return empty("No links", "Make one with `annal link FROM TYPE TO`.");
  const [left, right] = [incoming, outgoing].map((links) =>
    links.toSorted((a, b) => b.strength - a.strength).slice(0, MOST_PER_SIDE));
  const [sources, targets] = await Promise.all([
    Promise.all(left.map((link) => lookUp(link.from))),
    Promise.all(right.map((link) => lookUp(link.to))),
  ]);
  const height = Math.max(left.length, right.length) * ROW + 20;
  const [centre, middle] = [(WIDTH - BOX) / 2, height / 2];
  const y = (/** @type {number} */ index, /** @type {Link[]} */ side) => middle + (index - (side.length - 1) / 2) * ROW;
  const drawn = left.length + right.length;
  return [
    h("div", { class: "scrolls padded" },
      svg("svg", { class: "graph", viewBox: `-2 0 ${WIDTH + 4} ${height}`, role: "group", "aria-label": "Neighbours" },
        left.map((link, index) =>
          [arrow(link, [BOX, y(index, left)], [centre, middle], true), box(sources[index], 0, y(index, left))]),
        right.map((link, index) => [
          arrow(link, [centre + BOX, middle], [WIDTH - BOX, y(index, right)], false),
          box(targets[index], WIDTH - BOX, y(index, right)),
        ]),
        box({ id: element.id, element }, centre, middle, true))),
    more(`List ${count(all.length, "link")}${drawn < all.length ? `, of which the strongest ${drawn} are drawn` : ""}`,
      () => linkTable(all)),
  ];
}
