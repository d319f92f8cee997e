// The project's sessions.

import { get } from "../api.js";
import { h } from "../dom.js";
import { brief, count, number } from "../format.js";
import { load } from "../load.js";
import { empty, footer, heading, muted, paged, panel, table, time } from "../parts.js";
import { address, go } from "../route.js";

const MOST = 1000;

async function list() {
  /** @type {SessionPage} */
  const { sessions, total } = await get("sessions", { limit: MOST });
  if (total === 0) return empty("No sessions in this project", 'Start one with `annal session append chat --role user "Hello"`.');
  return [
    paged(sessions.length, 50, (start, end) => table(["Session*", "Project", "Entries>", "Last written>"],
      sessions.slice(start, end).map(({ id, project_id, entries, updated_at }) => [
        h("a", { class: "title", href: address("sessions", id) }, brief(id, 120)),
        project_id ?? muted("none"),
        number(entries),
        time(updated_at),
      ]))),
    total > MOST && footer(`These are the latest of ${count(total, "session")}. Open an older one by its id.`),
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
