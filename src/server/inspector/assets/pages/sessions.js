// The project's sessions, and a search of what was said in them.

import { at, get, getIfAny } from "../api.js";
import { h } from "../dom.js";
import { filters } from "../filters.js";
import { brief, count, number } from "../format.js";
import { load } from "../load.js";
import { searchFooter, searchLimit } from "../pager.js";
import { badge, empty, footer, heading, muted, notice, padded, panel, step, stored, table, time, whose } from "../parts.js";
import { address, amended, here } from "../route.js";
import { ofUser } from "../token.js";

const PAGE = 50;

async function list() {
  const { cursor } = here().params;
  /** @type {SessionPage} */
  const { sessions, total, next_cursor } = await get("sessions", { cursor, limit: PAGE });
  if (total === 0) return empty("No sessions in this project", 'Start one with `annal session append chat --role user "Hello"`.');
  return [
    table(["Session*", "Project", "Entries>", "Last written>"],
      sessions.map(({ id, project_id, user_id, entries, updated_at }) => [
        h("div", { class: "line" },
          h("a", { class: "title", href: address("sessions", id, ofUser(user_id)) }, brief(id, 120)), whose(user_id)),
        project_id ?? muted("none"),
        number(entries),
        time(updated_at),
      ])),
    footer(`${number(sessions.length)} of ${count(total, "session")}`,
      cursor && step("Newest", amended({ cursor: undefined })),
      next_cursor && step("Older", amended({ cursor: next_cursor }))),
  ];
}

/** Why an entry without a word of the query was found. @type {Record<string, string | undefined>} */
const FOUND_BY = { meaning: "near in meaning", neighbour: "beside a match", period: "from the period named" };

/** @param {EntryHit} hit */
function hitRow({ session, index, role, text, truncated, found_by, time: when }) {
  return h("li", { "data-row": true },
    h("div", { class: "line" },
      h("a", { href: address("sessions", session, { entry: index }) }, `${brief(session, 60)}, entry ${index}`),
      badge(role), time(when), FOUND_BY[found_by] && badge(FOUND_BY[found_by]), truncated && muted("the passage that matches")),
    stored(text, role === "tool" ? "code" : "prose", 600));
}

/** @param {string} query */
async function searched(query) {
  const { session } = here().params;
  /** @type {[EntryResults, SessionSummary | undefined]} */
  const [{ entries, total, warnings = [] }, exact] = await Promise.all([
    get("search/sessions", { query, session, limit: searchLimit() }),
    getIfAny(at`sessions/${query}`),
  ]);
  return [
    warnings.map((warning) => notice("warn", warning)),
    exact && panel("With this id", padded(
      h("a", { href: address("sessions", query) }, brief(query, 120)), muted(` ${count(exact.entries, "entry", "entries")}`))),
    panel("Best matches", entries.length
      ? [h("ol", { class: "stack" }, entries.map(hitRow)), searchFooter(entries.length, total)]
      : empty("No entry matches", "To search an end user's sessions, choose that user.")),
  ];
}

export function sessionsPage() {
  const { query } = here().params;
  return [
    heading("Sessions", "Conversations, what each turn cost, and how well each keeps a provider's cache."),
    filters([
      { name: "query", label: "Search", hint: "Words that were said, or a session's id", wide: true },
      { name: "session", label: "In session", hint: "any" },
    ]),
    query ? load(() => searched(query), "Searching…") : panel("Last written first", load(list)),
  ];
}
