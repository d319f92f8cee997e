// An element's revisions, each with what it changed.

import { difference } from "./diff.js";
import { h } from "./dom.js";
import { brief, words } from "./format.js";
import { paged } from "./pager.js";
import { badge, facts, muted, recordLink, stored, time } from "./parts.js";
import { address } from "./route.js";

/** Fields that follow from others, or that every revision changes. */
const DERIVED = ["revision", "updated_at", "content_hash", "date_created", "status", "related_to"];

/** @param {unknown} value */
function asText(value) {
  if (typeof value === "string") return value;
  if (Array.isArray(value) && value.every((item) => typeof item === "string")) return value.join(", ");
  return value === null || value === undefined ? "" : JSON.stringify(value, null, 1);
}

/** A memory without a name goes by the start of its content. @param {StoredElement} element */
export const isNamed = ({ name, content }) => !brief(content, 400).startsWith(name.replace(/(…|\.\.\.)$/, "").trim());

/** @param {StoredElement} before @param {StoredElement} after */
function changes(before, after) {
  const [old, now] = [before, after].map((element) => new Map(Object.entries(element)));
  const ignored = isNamed(before) || isNamed(after) ? DERIVED : [...DERIVED, "name"];
  // Some fields are absent while they are empty.
  const changed = [...new Set([...now.keys(), ...old.keys()])]
    .filter((field) => !ignored.includes(field) && asText(now.get(field)) !== asText(old.get(field)));
  if (changed.length === 0) return muted("No field changed.");
  return facts(changed.map((field) => [words(field), typeof now.get(field) === "number"
    ? [h("del", {}, asText(old.get(field))), " ", h("ins", {}, asText(now.get(field)))]
    : difference(asText(old.get(field)), asText(now.get(field)))]));
}

/** @param {Revision} entry @param {Revision | undefined} earlier */
function revision({ revision: number, change, position, time: when, by, supersedes, element }, earlier) {
  return h("li", { "data-row": true },
    h("div", { class: "line" },
      h("b", {}, `Revision ${number}`), badge(change), muted(`by ${by}, `, time(when)), recordLink(position),
      supersedes && muted("supersedes ", h("a", { href: address("memories", supersedes) }, brief(supersedes, 40)))),
    element && (earlier?.element ? changes(earlier.element, element) : stored(element.content, "prose", 600)));
}

/** @param {Revision[]} revisions Oldest first. */
export function revisionList(revisions) {
  const newest = revisions.toReversed();
  return paged(newest.length, 10, (start, end) => h("ol", { class: "stack" },
    newest.slice(start, end).map((entry, index) => revision(entry, newest[start + index + 1]))), { name: "revisions" });
}
