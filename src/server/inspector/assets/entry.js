// One entry of a session.

import { at, get } from "./api.js";
import { h } from "./dom.js";
import { brief } from "./format.js";
import { readable } from "./message.js";
import { badge, fileLink, muted, stored } from "./parts.js";

const MOST_FILES = 20;

/** @param {string} session @param {number} first @param {number} last @param {Query} [query] @returns {Promise<Entry[]>} */
export async function readEntries(session, first, last, query) {
  return (await get(at`sessions/${session}/entries/${`${first}-${last}`}`, query)).entries;
}

/** What was recorded beside a coding agent's message. Any caller can write that field. @param {Entry} entry */
function recorded({ message }) {
  const { branch, files } = message.metadata ?? {};
  const paths = Array.isArray(files) ? files.filter((path) => typeof path === "string" && path) : [];
  const onBranch = typeof branch === "string" && branch && muted("on ", h("code", {}, brief(branch, 60)));
  return (onBranch || paths.length > 0) && h("div", { class: "line recorded" },
    onBranch, paths.slice(0, MOST_FILES).map(fileLink),
    paths.length > MOST_FILES && muted(`and ${paths.length - MOST_FILES} more`));
}

/** @param {Entry} entry @param {Child} label What stands under its role. */
export function entryRow(entry, label, isAsked = false) {
  const { role, text, message } = entry;
  return h("div", { class: "message", "data-role": role, "aria-current": isAsked && "true" },
    h("div", {}, badge(role), h("small", { class: "muted" }, label)),
    h("div", {}, stored(readable(message) || text, role === "tool" ? "code" : "prose", 600), recorded(entry)));
}
