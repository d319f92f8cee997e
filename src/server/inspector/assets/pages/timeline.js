// The log, newest first. The first page follows it live.

import { getGlobal, newestPosition, presentProject } from "../api.js";
import { chainState } from "../chain.js";
import { fill, h } from "../dom.js";
import { filters } from "../filters.js";
import { count, listed, number } from "../format.js";
import { load } from "../load.js";
import { badge, button, empty, footer, heading, panel, step } from "../parts.js";
import { receiptOfShortId } from "../receipt-list.js";
import { recordRow } from "../record.js";
import { amended, here } from "../route.js";
import { follow } from "../stream.js";

const PAGE = 50;
const MOST_ROWS = 200;
/** The server reads a bounded stretch per request. A page that is still short after this long is shown as it is. */
const PATIENCE_MS = 500;
const KINDS = [
  "element", "link", "context", "excerpt", "session", "entry", "call", "frame", "tree", "job", "provider", "pattern", "tool",
  "state", "user", "project", "payloads",
];

/** Whose records are shown: a project's, those of none, or if undefined all. */
function chosenProject() {
  const { projects, project, user } = here().params;
  // A user is one project's.
  if (projects === "all" && !user) return undefined;
  return presentProject() ?? (project === "" ? null : undefined);
}

/** @returns {Promise<Query>} */
async function chosenFilter() {
  const { kind, subject, author, since, until, from, user } = here().params;
  const receipt = subject && (await receiptOfShortId(subject));
  return { kinds: listed(kind), subject: receipt ? receipt.receipt : subject, author, user_id: user, since, until, from };
}

/** A position as pages write it: `40`, `#40` or `1,000`. @param {string} text */
function positionOf(text) {
  const digits = text.replace(/^#|[\s,_]/g, "");
  return /^\d{1,15}$/.test(digits) ? Number(digits) : undefined;
}

/** The server can narrow to a project, but not to none. @param {LogRecord} record */
const isChosen = (record) => chosenProject() !== null || record.project === null;

/**
 * Puts new records on top. They wait while the user has paused, or is reading a row.
 * @param {HTMLElement} list @param {Query} filter @param {number} after
 * @param {(dropped: number) => void} onChange Gets the newest position that there was no room for, or 0.
 */
function live(list, filter, after, onChange) {
  /** Oldest first. @type {HTMLElement[]} */
  let waiting = [];
  let [missed, dropped, isPaused, isConnected, isDue] = [0, 0, false, true, false];
  const state = h("span", { class: "live" });
  const toggle = button("Pause", () => {
    isPaused = !isPaused;
    toggle.textContent = isPaused ? "Resume" : "Pause";
    update();
  });
  function update() {
    isDue = false;
    const isHeld = isPaused || list.querySelector("details[open]") !== null;
    if (!isHeld && waiting.length) {
      list.prepend(...waiting.reverse());
      onChange(dropped);
      [waiting, missed, dropped] = [[], 0, 0];
    }
    if (!isConnected) fill(state, badge("reconnecting", "bad"));
    else fill(state, isHeld ? badge(`paused, ${number(missed)} new`, "warn") : badge("live", "good"));
  }
  list.addEventListener("toggle", update, { capture: true });
  follow(filter, after, (record) => {
    if (!isChosen(record)) return;
    missed++;
    // If any is dropped here, the rest fill the list by themselves, so it never shows a gap.
    if (waiting.push(recordRow(record)) > MOST_ROWS) dropped = Number(waiting.shift()?.dataset.position);
    if (!isDue) setTimeout(update, 100);
    isDue = true;
  }, (connected) => {
    isConnected = connected;
    update();
  });
  update();
  return [state, toggle];
}

/** @param {boolean} isFiltered @param {boolean} hasOlder @param {boolean} hasRecords */
function nothing(isFiltered, hasOlder, hasRecords) {
  if (hasOlder) return empty("Nothing in this stretch of the log", "Search further back, or narrow the dates.");
  if (isFiltered) return empty("No record passes these filters", "A subject or a caller has to match exactly.");
  if (hasRecords) return empty("No records in this project", "Choose another in the sidebar, or all in the filters.");
  return empty("The log is empty", 'Run `annal memory add "Orders are stored in PostgreSQL"` and watch it arrive.');
}

async function records() {
  const { to, from, until } = here().params;
  const newest = to ? positionOf(to) : await newestPosition();
  if (newest === undefined) return empty(`${to} is not a position`, "Give a record's number, such as `40`.");
  const narrowing = await chosenFilter();
  const filter = { ...narrowing, project: chosenProject() };
  const [list, none, status, controls] = [h("ol", { class: "records" }), h("div"), h("span"), h("div", { class: "line" })];
  /** The newest position that is neither shown nor searched, or 0. */
  let older = newest;
  const isShort = () => older > 0 && list.children.length < PAGE;

  /** @param {number} deadline */
  async function search(deadline) {
    while (isShort() && performance.now() < deadline) {
      const asked = older;
      /** @type {LogPage} */
      const page = await getGlobal("log", { ...filter, to: asked, limit: PAGE - list.children.length });
      // Live records may have pushed the end of the list off meanwhile.
      if (older !== asked) return;
      list.append(...page.records.filter(isChosen).map(recordRow));
      older = page.next_to ?? 0;
      settle();
    }
  }

  const further = h("div", { tabindex: -1 }, button("Search further back", () => {
    fill(further, load(() => search(Infinity).then(() => null), "Searching…"));
    further.focus({ preventScroll: true });
  }));

  function settle(dropped = 0) {
    while (list.children.length > MOST_ROWS) {
      older = Number(list.lastElementChild?.getAttribute("data-position"));
      list.lastElementChild?.remove();
    }
    older = Math.max(older, dropped);
    const shown = list.children.length;
    fill(none, shown === 0 && nothing(Boolean(to) || Object.values(narrowing).some(Boolean), older > 0, newest !== 0));
    status.textContent = count(shown, "record") + (older ? `, back to #${older + 1}` : "");
    further.hidden = !isShort();
    fill(controls,
      to && step("Newest", amended({ to: undefined, from: undefined })),
      older > 0 && shown > 0 && step("Older", amended({ to: older })));
  }

  await search(performance.now() + PATIENCE_MS);
  settle();
  if (to && to === from) list.querySelector("details")?.setAttribute("open", "");
  const after = Math.max(newest, Number(from ?? 0) - 1);
  return panel("Records", [list, none, footer(status, further, controls)], !to && !until && live(list, filter, after, settle));
}

export function timelinePage() {
  return [
    heading("Timeline", "Every change to the store, in the order that the hash chain fixes."),
    chainState(),
    filters([
      { name: "subject", label: "Subject", hint: "An id, a path or a tool", wide: true },
      { name: "kind", label: "Kind", choices: KINDS },
      { name: "author", label: "Caller" },
      { name: "projects", label: "Projects", hint: "this one", choices: ["all"] },
      { name: "since", label: "Since (UTC)", type: "date" },
      { name: "until", label: "Until (UTC)", type: "date" },
      { name: "to", label: "Up to position", hint: "newest" },
    ]),
    load(records, "Searching the log…"),
  ];
}
