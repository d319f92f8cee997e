// How two texts differ, word by word.

import { h } from "./dom.js";

/** Past this many pairs of words, all that lies between the common start and end counts as replaced. */
const MOST_PAIRS = 1_000_000;
/** How much is kept at each end of a long run that did not change. */
const MARGIN = 160;

/** @typedef {{tag: "span" | "del" | "ins", text: string}} Run */

/** By their longest common subsequence. @param {string[]} old @param {string[]} now @returns {Run[]} */
function align(old, now) {
  if (old.length * now.length > MOST_PAIRS) return [{ tag: "del", text: old.join("") }, { tag: "ins", text: now.join("") }];
  const width = now.length + 1;
  const common = new Uint16Array((old.length + 1) * width);
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) {
      const cell = i * width + j;
      common[cell] = old[i] === now[j] ? common[cell + width + 1] + 1 : Math.max(common[cell + width], common[cell + 1]);
    }
  }
  /** @type {Run[]} */
  const runs = [];
  for (let i = 0, j = 0; i < old.length || j < now.length;) {
    if (old[i] === now[j]) {
      runs.push({ tag: "span", text: old[i++] });
      j++;
    } else if (j === now.length || (i < old.length && common[(i + 1) * width + j] >= common[i * width + j + 1])) {
      runs.push({ tag: "del", text: old[i++] });
    } else {
      runs.push({ tag: "ins", text: now[j++] });
    }
  }
  return runs;
}

/** @param {string} before @param {string} after */
function compare(before, after) {
  const [old, now] = [before, after].map((text) => text.match(/\s*[\p{L}\p{M}\p{N}_]+|\s*\S|\s+/gu) ?? []);
  const shortest = Math.min(old.length, now.length);
  let [start, end] = [0, 0];
  while (start < shortest && old[start] === now[start]) start++;
  while (start + end < shortest && old.at(-1 - end) === now.at(-1 - end)) end++;
  /** @type {Run[]} */
  const runs = [{ tag: "span", text: old.slice(0, start).join("") }];
  const middle = align(old.slice(start, old.length - end), now.slice(start, now.length - end));
  for (const run of [...middle, /** @type {Run} */ ({ tag: "span", text: old.slice(old.length - end).join("") })]) {
    const last = runs[runs.length - 1];
    if (last.tag === run.tag) last.text += run.text;
    else runs.push(run);
  }
  return runs;
}

/** @param {string} before @param {string} after */
export function difference(before, after) {
  return h("pre", { class: "stored prose" }, compare(before, after).map(({ tag, text }) => {
    if (tag !== "span") return /^ \S/.test(text) ? [" ", h(tag, {}, text.slice(1))] : text && h(tag, {}, text);
    if (text.length <= 3 * MARGIN) return text;
    return [text.slice(0, MARGIN), h("span", { class: "muted" }, " […] "), text.slice(-MARGIN)];
  }));
}

/** Lines of a unified diff. @param {string[]} lines */
export function patch(lines) {
  return h("pre", { class: "stored code patch" }, lines.map((line) => {
    if (line.startsWith("@@")) return h("span", { class: "muted" }, line);
    return h(line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "span", {}, line || " ");
  }));
}
