// The pieces that pages are made of.

import { append, fill, h, visible } from "./dom.js";
import { brief, count, moment, words } from "./format.js";
import { address } from "./route.js";

/** @param {string} title @param {Child} [lead] @param {string} [section] The list that it belongs to. */
export function heading(title, lead, section) {
  document.title = `${brief(title, 60)} · annal`;
  return h("header", { class: "heading" },
    section && h("a", { class: "back", href: address(section) }, `← All ${section}`),
    h("h1", {}, brief(title, 120)),
    lead && h("div", { class: "lead" }, lead));
}

/** @param {string} title @param {Child} body @param {Child} [aside] */
export function panel(title, body, aside) {
  return h("section", { class: "panel", "aria-label": title },
    h("header", {}, h("h2", {}, title), aside && h("div", { class: "aside" }, aside)),
    body);
}

/** @param {Child[]} children */
export const padded = (...children) => h("div", { class: "padded" }, children);

/** @param {Child[]} children */
export const muted = (...children) => h("span", { class: "muted" }, children);

/** @param {Child} wide @param {Child} narrow */
export const columns = (wide, narrow) => h("div", { class: "columns" }, h("div", {}, wide), h("div", {}, narrow));

/** @param {string} label @param {() => unknown} onclick */
export const button = (label, onclick) => h("button", { type: "button", onclick }, label);

/** @type {Record<string, string | undefined>} */
const TONES = {
  current: "good", fresh: "good", done: "good", succeeded: "good", completed: "good", added: "good",
  stale: "warn", expired: "warn", superseded: "warn", inactive: "warn", queued: "warn", cancelled: "warn",
  missing: "bad", failed: "bad", error: "bad", forgotten: "bad", erased: "bad", removed: "bad",
  broken: "bad", refused: "bad", interrupted: "bad",
  running: "busy", user: "busy", updated: "busy", learned: "busy",
};

/** A word for a state, in that state's colour. @param {string} word @param {string} [tone] */
export const badge = (word, tone = TONES[word]) => h("span", { class: "badge", "data-tone": tone }, words(word));

/** A label that a user chose. @param {string} text */
export const tag = (text) => h("span", { class: "badge" }, brief(text, 40));

/** The end user whom something belongs to. What is shared has no mark. @param {string | undefined} user */
export const whose = (user) => user && h("span", { class: "badge whose", title: user }, `user ${brief(user, 24)}`);

/** @param {string} value */
export const time = (value) => h("time", { datetime: value, title: value }, moment(value));

/** A hash, of which a click selects all, though only its start fits. @param {string} value */
export const hash = (value) => h("code", { class: "hash", title: value }, value);

/** A project's or a user's timeline has only some records, so this leads to the whole one. @param {number} position */
export function recordLink(position) {
  const only = { user: undefined, projects: "all", from: position, to: position };
  return h("a", { href: address("timeline", "", only) }, `#${position}`);
}

/**
 * Leads to the records about something.
 * @param {string} subject @param {string | null} project Its own, which may be none. @param {Query} [params]
 */
export function timelineLink(subject, project, params) {
  const projects = project === null ? "all" : undefined;
  return h("a", { href: address("timeline", "", { ...params, projects, subject }) }, "In the timeline");
}

/** @param {string} path */
export const fileLink = (path) => h("a", { href: address("files", path) }, h("code", {}, brief(path, 80)));

/** Words in backticks become code. @param {string} text */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));

/** @param {string} title @param {string} [advice] */
export function empty(title, advice) {
  return h("div", { class: "empty" }, h("strong", {}, title), advice && h("p", {}, prose(advice)));
}

/** @param {string} tone @param {Child[]} children */
export const notice = (tone, ...children) => h("div", { class: "notice", "data-tone": tone }, children);

/** Names and values. One without a value is left out. @param {[string, Child][]} pairs */
export function facts(pairs) {
  return h("dl", { class: "facts" },
    pairs.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]));
}

/** Headline figures: a name, a value and a remark each. @param {[string, Child, Child?][]} items */
export function figures(items) {
  return h("dl", { class: "figures" }, items.map(([name, value, remark]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, h("b", {}, value), remark && muted(remark)))));
}

/**
 * A column's name may end in `>` to align it right, or `*` to give it the spare width.
 * @param {string[]} names @param {Child[][]} rows
 */
export function table(names, rows) {
  const classes = names.map((name) => (name.endsWith(">") ? "right" : name.endsWith("*") && "wide"));
  const head = names.map((name, index) =>
    h("th", { scope: "col", class: classes[index] }, name.replace(/[>*]$/, "")));
  const body = rows.map((cells) =>
    h("tr", { "data-row": true }, cells.map((cell, index) => h("td", { class: classes[index] }, cell))));
  return h("div", { class: "scrolls" }, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)));
}

/**
 * Stored text, with its white space. A long one is shown a piece at a time.
 * @param {string} text @param {"prose" | "code" | "code exact"} [kind]
 */
export function stored(text, kind = "prose", piece = 4000) {
  const shown = h("pre", { class: `stored ${kind}` });
  let end = 0;
  const rest = button("", () => extend(200_000));
  /** @param {number} length */
  function extend(length) {
    const start = end;
    // Not between the halves of a character.
    end += length + Number((text.codePointAt(end + length - 1) ?? 0) > 0xffff);
    append(shown, visible(text.slice(start, end), kind === "code exact"));
    rest.textContent = `Show more (${count(text.length - end, "character")} left)`;
    if (end >= text.length) rest.remove();
  }
  const block = h("div", {}, shown, rest);
  extend(piece);
  return block;
}

/** A part that is only made when it is opened. @param {Child} label @param {() => Child} make */
export function folded(label, make) {
  const body = h("div");
  /** @type {HTMLDetailsElement} */
  const details = h("details", { ontoggle: () => fill(body, details.open && make()) }, h("summary", {}, label), body);
  return details;
}

/** The same, as the last row of a panel. @param {Child} label @param {() => Child} make */
export const more = (label, make) => h("div", { class: "more" }, folded(label, make));

/** @param {Child} status @param {Child[]} controls */
export const footer = (status, ...controls) => h("footer", { class: "pager" }, muted(status), controls);

/** @param {string} label @param {string} href */
export const step = (label, href) => h("a", { class: "button", href, "data-keep": label }, label);
