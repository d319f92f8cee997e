// One element: its fields, its neighbours, its history, and where it was served.

import { at, get } from "../api.js";
import { corrections } from "../corrections.js";
import { h } from "../dom.js";
import { brief } from "../format.js";
import { neighbours } from "../graph.js";
import { isNamed, revisionList } from "../history.js";
import { load } from "../load.js";
import { origin } from "../origin.js";
import {
  badge, columns, empty, facts, fileLink, heading, notice, padded, panel, stored, tag, time, timelineLink,
} from "../parts.js";
import { servedIn } from "../receipt-list.js";
import { amended, here } from "../route.js";
import { ofUser } from "../token.js";

/** @param {StoredElement} element */
function audience({ scope, project_id, user_id, repo_id, task_id, agent_id }) {
  const only = [
    user_id && `for user ${user_id}`,
    task_id && scope === "task" && `for task ${task_id}`,
    agent_id && `to agent ${agent_id}`,
    repo_id && `unless a repo other than ${repo_id} is named`,
  ];
  const where = project_id ? `in ${project_id}` : "in every project";
  return scope && [h("b", {}, scope), `: served ${[where, ...only].filter(Boolean).join(", ")}`];
}

/** @param {StoredElement} element */
function fields(element) {
  const json = (/** @type {unknown} */ value) => stored(JSON.stringify(value, null, 2), "code", 600);
  return facts([
    ["Scope", audience(element)],
    ["Project", !element.scope && element.project_id],
    ["User", element.user_id],
    ["Kind", element.kind],
    ["Confidence", element.confidence?.toFixed(2)],
    ["Key", element.key],
    ["Tags", element.tags.length > 0 && h("div", { class: "line" }, element.tags.map(tag))],
    ["About", element.paths?.map((path) => h("div", {}, fileLink(path)))],
    ["Branch", element.branch && h("code", {}, element.branch)],
    ["Shared", element.shared && "It has a file in the repository"],
    ["Source", element.source],
    ["Author", element.author],
    ["Created", time(element.created_at)],
    ["Expires", element.expires_at && time(element.expires_at)],
    ["Metadata", Object.keys(element.metadata).length > 0 && json(element.metadata)],
    ["Data", element.data !== null && json(element.data)],
  ]);
}

/** The history, unlike the element itself, can still be read once it is forgotten. @param {string} id */
async function body(id) {
  /** @type {ElementHistory} */
  const found = await get(at`elements/${id}/history`);
  const { status, revisions, superseded_by } = found;
  const latest = revisions.findLast((revision) => revision.element)?.element;
  const element = revisions.find(({ revision }) => String(revision) === here().params.revision)?.element ?? latest;
  const history = panel("History", revisionList(revisions),
    timelineLink(found.id, element?.project_id ?? null, element ? ofUser(element.user_id) : {}));
  if (!element) return history;
  const { type, name, content, details, description, learned_from } = element;
  const isCorrected = superseded_by !== undefined || revisions.some(({ supersedes }) => supersedes !== null);
  return [
    element !== latest && notice("warn", `This is revision ${element.revision}, and it has changed since. `,
      h("a", { href: amended({ revision: undefined }) }, "Show the latest")),
    columns([
      panel(isNamed(element) ? brief(name, 80) : "Content", padded(
        h("div", { class: "content" }, stored(content)),
        [details, description].map((text) => text && h("div", { class: "muted" }, stored(text)))),
      [badge(type, ""), learned_from && badge("learned"), !element.is_active && badge("inactive"), badge(status)]),
      learned_from && origin(learned_from, element.user_id),
      isCorrected && panel("Corrections", load(() => corrections(found))),
      history,
    ], panel("Fields", padded(fields(element)))),
    panel("Neighbours", status === "forgotten"
      ? empty("What is forgotten has no links")
      : load(() => neighbours({ ...element, status }))),
    panel("Served in", servedIn(found.id)),
  ];
}

/** @param {string} id */
export const memoryPage = (id) => [heading(id, null, "memories"), load(() => body(id))];
