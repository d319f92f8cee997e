// One record of the log, as a row that opens.

import { recordAt } from "./api.js";
import { h } from "./dom.js";
import { brief, number, shortId } from "./format.js";
import { load } from "./load.js";
import { paged } from "./pager.js";
import { badge, empty, facts, folded, muted, stored, time, whose } from "./parts.js";
import { address } from "./route.js";
import { within } from "./token.js";

/** Events that accompany another, and say little in a row. */
const BOOKKEEPING = ["context.sealed", "request.keyed", "message.sent", "text.shared", "call.asked", "call.answered"];

/** The page about what an event made or changed. @param {LoggedEvent} event @param {LogRecord} record */
function pageOf({ kind, skeleton, payload }, { project, user_id }) {
  const link = (/** @type {string} */ label, /** @type {string} */ section, id = "") =>
    h("a", { href: address(section, id, within(project, user_id)) }, label);
  if (kind === "context.built") return link("Open the receipt", "receipts", skeleton.receipt);
  if (kind === "call.started") return link("Open the call", "calls", skeleton.call);
  if (kind.startsWith("job.")) return link("Open the queue", "queue");
  if (payload && kind.startsWith("element.")) return link(`Open the ${payload.type ?? "memory"}`, "memories", payload.id);
  if (payload && kind === "frame.added") return link("Open the file", "files", payload.path);
  if (payload && kind === "session.started") return link("Open the session", "sessions", payload.id);
  return null;
}

/** An event names its session by the event that started it. @param {LogRecord} record */
async function sessionOf({ events }) {
  const started = events
    .map(({ kind, skeleton, payload }) => (kind === "context.built" ? payload : skeleton)?.session)
    .find((id) => typeof id === "string");
  const origin = started ? await recordAt(Number.parseInt(started, 10)) : undefined;
  const id = origin?.events.find((event) => event.id === started)?.payload?.id;
  return origin && id && h("a", { href: address("sessions", id, within(origin.project, origin.user_id)) }, brief(id, 80));
}

/** @param {LoggedEvent} event @param {LogRecord} record */
function eventDetails(event, record) {
  const { id, kind, skeleton, payload, erased } = event;
  return h("div", { class: "event" },
    h("div", { class: "line" }, h("code", {}, id), h("b", {}, kind), erased && badge("erased"), pageOf(event, record)),
    stored(JSON.stringify({ skeleton, payload }, null, 2), "code", 1500));
}

/** @param {number} position */
async function details(position) {
  const record = await recordAt(position);
  if (!record) return empty("This record is no longer in the log");
  const { events } = record;
  return h("div", { class: "opened" },
    facts([
      ["Time", record.time],
      ["User", record.user_id],
      ["Hash", h("code", {}, record.hash)],
      ["Previous", h("code", {}, record.previous)],
      ["Session", await sessionOf(record)],
    ]),
    paged(events.length, 10, (start, end) => events.slice(start, end).map((event) => eventDetails(event, record))));
}

/**
 * The row keeps none of the record, which can be megabytes: opening it reads it again.
 * @param {LogRecord} record
 */
export function recordRow({ position, time: when, by, project, user_id, events }) {
  const told = events.filter(({ kind }) => !BOOKKEEPING.includes(kind));
  const first = told.find(({ kind }) => kind === "call.started") ?? told[0] ?? events[0];
  const { receipt } = first.skeleton;
  const summary = first.kind === "context.built" ? first.summary.replace(receipt, shortId(receipt)) : first.summary;
  return h("li", { class: "record", "data-row": true, "data-position": position, "data-area": first.kind.split(".")[0] },
    opener(position, [
      h("span", { class: "position" }, String(position)),
      h("span", { class: "dot" }),
      h("code", { class: "kind" }, first.kind),
      h("span", { class: "told" }, h("span", {}, brief(summary, 200)),
        told.length > 1 && muted(`+${number(told.length - 1)} more`), whose(user_id)),
      h("span", { class: "by" }, brief(by, 40), project !== null && ` in ${brief(project, 40)}`),
      time(when),
    ]));
}

/**
 * Apart from `recordRow`, so that its listener closes over the position alone.
 * @param {number} position @param {Child} label
 */
const opener = (position, label) => folded(label, () => load(() => details(position)));
