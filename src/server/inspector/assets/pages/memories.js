// Lists elements, or searches memories as a context would.

import { at, get, getIfAny } from "../api.js";
import { h } from "../dom.js";
import { filters } from "../filters.js";
import { brief, count, listed, number } from "../format.js";
import { load } from "../load.js";
import { searchFooter, searchLimit } from "../pager.js";
import { badge, empty, footer, heading, muted, notice, panel, step, table, tag, time, whose } from "../parts.js";
import { address, amended, here } from "../route.js";
import { ofUser } from "../token.js";

const PAGE = 50;
const STATUSES = ["current", "superseded", "expired", "forgotten"];

/** @param {StoredElement} element @returns {Child[]} */
function cells(element) {
  const { id, type, name, content, scope, status, user_id } = element;
  const owner = element.task_id ?? element.agent_id ?? element.repo_id;
  return [
    [
      h("a", { class: "title", href: address("memories", id, ofUser(user_id)) },
        brief((type === "memory" && content) || name || id, 180)),
      h("div", { class: "line" },
        h("code", { class: "muted" }, brief(id, 40)),
        whose(user_id),
        element.learned_from && badge("learned"),
        status !== "current" && badge(status),
        !element.is_active && badge("inactive"),
        element.tags.slice(0, 5).map(tag)),
    ],
    brief(element.kind ?? type, 24),
    [scope, owner && muted(` ${brief(owner, 20)}`)],
    element.confidence?.toFixed(2),
    String(element.revision),
    time(element.updated_at),
  ];
}

const COLUMNS = ["Content*", "Kind", "Scope", "Confidence>", "Revision>", "Changed>"];

/** The element that has this id, even if no search would find it. @param {string} id */
async function withId(id) {
  /** @type {ElementHistory | undefined} */
  const history = await getIfAny(at`elements/${id}/history`);
  const element = history?.revisions.findLast((revision) => revision.element)?.element;
  return element && panel("With this id", table(COLUMNS, [cells({ ...element, status: history.status })]));
}

/** @param {string} query */
async function searched(query) {
  const { scope, tags, repo, task, agent, type, status } = here().params;
  const limit = searchLimit();
  /** @type {[SearchResults, Child]} */
  const [{ memories, total }, exact] = await Promise.all([
    get("search", { query, scope, tags: listed(tags), repo, task, agent, limit }),
    withId(query),
  ]);
  const rows = memories.map((memory) => [...cells(memory), memory.score?.toFixed(2)]);
  return [
    (type || status) && notice("warn", "A search finds only current memories, so the type and the status are not applied."),
    exact,
    panel("Best matches", rows.length
      ? [table([...COLUMNS, "Relevance>"], rows), searchFooter(rows.length, total)]
      : empty("No memory matches", "A search sees what would be served. For a user's, a task's or an agent's own, name them.")),
  ];
}

async function list() {
  const { scope, tags, repo, task, agent, type, status, cursor } = here().params;
  const filter = { scope, tags: listed(tags), repo, task, agent, type, statuses: status === "all" ? STATUSES : status };
  /** @type {ElementPage} */
  const { elements, total, next_cursor } = await get("elements", { ...filter, cursor, limit: PAGE });
  if (elements.length === 0) {
    return panel("Newest first", Object.values(filter).some(Boolean)
      ? empty("Nothing passes these filters")
      : empty("No memories in this project", "Add one with `annal memory add`, or choose another project."));
  }
  return panel("Newest first", [
    table(COLUMNS, elements.map(cells)),
    footer(`${number(elements.length)} of ${count(total, "element")}`,
      cursor && step("Newest", amended({ cursor: undefined })),
      next_cursor && step("Older", amended({ cursor: next_cursor }))),
  ]);
}

export function memoriesPage() {
  const { query } = here().params;
  return [
    heading("Memories", "What agents can be told in this project, with its skills, personas and other elements."),
    filters([
      { name: "query", label: "Search", hint: "Words, or an id", wide: true },
      { name: "scope", label: "Scope", choices: ["global", "project", "repo", "task", "agent"] },
      { name: "type", label: "Type", choices: ["memory", "persona", "skill", "agent", "template", "ensemble"] },
      { name: "status", label: "Status", hint: "current", choices: [...STATUSES.slice(1), "all"] },
      { name: "tags", label: "Tags" },
      { name: "repo", label: "Repo" },
      { name: "task", label: "Task" },
      { name: "agent", label: "Agent" },
    ]),
    query ? load(() => searched(query), "Searching. After a large import, the index has to catch up first…") : load(list),
  ];
}
