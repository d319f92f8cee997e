// The project's sessions.

import { get } from "../api.js";
import { h } from "../dom.js";
import { brief, count, number } from "../format.js";
import { load } from "../load.js";
import { empty, footer, heading, muted, panel, step, table, time, whose } from "../parts.js";
import { address, amended, go, here } from "../route.js";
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

export function sessionsPage() {
  const id = h("input", { type: "search", required: true, placeholder: "A session's id", spellcheck: "false" });
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    go(address("sessions", id.value));
  }
  return [
    heading("Sessions", "Conversations, and how well each keeps a provider's cache."),
    h("form", { class: "filters", onsubmit },
      h("label", { class: "wide" }, h("span", {}, "Session"), id), h("button", {}, "Open")),
    panel("Last written first", load(list)),
  ];
}
