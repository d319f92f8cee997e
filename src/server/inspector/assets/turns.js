// A session's turns. Each is a receipt, with the calls that sent it.

import { allRecords, getAll, presentUser } from "./api.js";
import { brief } from "./format.js";
import { plain } from "./prefix.js";
import { loggedReceipt, predecessor, windowKey } from "./receipt.js";

/**
 * @typedef {object} Turn
 * @property {number} number From 1, through all of the session's windows.
 * @property {ListedReceipt} receipt
 * @property {Call[]} calls Oldest first.
 * @property {Turn} [before] The turn that it goes on from, if that is known. A fork's first has its parent's, numbered 0.
 * @property {boolean} [hasOtherTools] It is a recorded request, and its tools are not those of the turn before.
 */

/** @typedef {{id: string, record: LogRecord}} Fork */

/** @param {Receipt} receipt */
export function windowLabel({ form, as_sent, repo, task, agent }) {
  const audience = Object.entries({ repo, task, agent }).map(([name, id]) => id && `${name} ${brief(id, 30)}`);
  return [as_sent ? `${form}, as sent` : `${form} form`, ...audience].filter(Boolean).join(", ");
}

/** The provider's count, from the last call that has one. @param {Turn} turn */
export const usageOf = ({ calls }) => calls.findLast(({ usage }) => usage)?.usage ?? undefined;

/** A recorded request's receipt counts only its messages, so the provider's count is the better one. @param {Turn} turn */
export function sizeOf(turn) {
  const [{ receipt }, usage] = [turn, usageOf(turn)];
  if (receipt.erased) return { tokens: 0, reused: 0 };
  return receipt.as_sent && usage
    ? { tokens: usage.input_tokens, reused: Math.min(usage.cached_tokens, usage.input_tokens) }
    : { tokens: receipt.tokens, reused: receipt.reused_tokens };
}

/** Whether it went only to models that the turn before did not go to. @param {Turn} turn */
export function hasOtherModel({ calls, before }) {
  const [models, earlier] = [calls, before?.calls ?? []].map((all) => all.flatMap(({ model }) => model ?? []));
  return models.length > 0 && earlier.length > 0 && !models.some((model) => earlier.includes(model));
}

/** Whether its receipt names a break, or its tools, its model or its counts show one. @param {Turn} turn */
export function isBroken(turn) {
  const { receipt, before } = turn;
  if (receipt.erased || receipt.prefix_break) return !receipt.erased;
  if (!before || before.receipt.erased) return false;
  if (turn.hasOtherTools || hasOtherModel(turn)) return true;
  const [cached, cachedBefore] = [turn, before].map((it) => usageOf(it)?.cached_tokens);
  return (receipt.as_sent && receipt.reused_tokens < before.receipt.tokens) || (cached ?? Infinity) < (cachedBefore ?? 0);
}

/**
 * A recorded request's receipt does not say that its tools changed, but the gateway logs them when they do.
 * @param {Turn[]} turns @param {LogRecord[]} records The session's, oldest first.
 */
function markOtherTools(turns, records) {
  const changes = records.flatMap(({ position, events }) => events
    .filter(({ kind, payload }) => kind === "session.tools_set" && payload)
    .map(({ payload }) => ({ position, tools: plain(payload?.definitions) })));
  const toolsOf = (/** @type {Turn} */ { receipt }) => changes.findLast(({ position }) => position <= receipt.position)?.tools;
  for (const turn of turns) {
    const { receipt, before } = turn;
    if (before && !receipt.erased && receipt.as_sent) turn.hasOtherTools = toolsOf(turn) !== toolsOf(before);
  }
}

/** @param {Turn} turn A fork's first in its window. @param {Record<string, any>} logged Any receipt of that fork. */
async function followParent(turn, logged) {
  const receipt = !turn.receipt.erased && (await predecessor(turn.receipt, logged));
  if (receipt) turn.before = { number: 0, receipt, calls: (await getAll("calls", { receipt: receipt.receipt })).reverse() };
}

/**
 * Adds to a session's turns what only the log knows.
 * @param {Turn[]} turns @returns {Promise<Fork[]>} Its forks, oldest first.
 */
async function consultLog(turns) {
  const intact = turns.map(({ receipt }) => receipt).find((receipt) => !receipt.erased);
  const logged = intact ? await loggedReceipt(intact) : {};
  // The event that started the session names it in every project and for every user.
  const start = logged.session;
  if (!start) return [];
  const records = await allRecords({ subject: start, kinds: ["session.started", "session.tools_set"] });
  markOtherTools(turns, records);
  const starts = records.flatMap((record) =>
    record.events.filter(({ kind }) => kind === "session.started").map((event) => ({ event, record })));
  if (starts.some(({ event }) => event.id === start && event.skeleton.fork)) {
    await Promise.all(turns.filter(({ before }) => !before).map((turn) => followParent(turn, logged)));
  }
  return starts.flatMap(({ event: { skeleton, payload }, record }) =>
    (payload && skeleton.fork?.session === start ? { id: payload.id, record } : []));
}

/**
 * All the turns of the present user, oldest first. Each user who builds on a shared session has windows of their own.
 * @param {string} session
 */
export async function readTurns(session) {
  /** @type {[ListedReceipt[], Call[]]} */
  const [receipts, allCalls] = await Promise.all([getAll("receipts", { session }), getAll("calls", { session })]);
  const calls = allCalls.filter(({ user_id }) => user_id === presentUser()).reverse();
  /** @type {Turn[]} */
  const turns = receipts.filter(({ user_id }) => user_id === presentUser()).reverse()
    .map((receipt, index) => ({ number: index + 1, receipt, calls: [] }));
  const byReceipt = new Map(turns.map((turn) => [turn.receipt.receipt, turn]));
  for (const call of calls) byReceipt.get(call.receipt ?? "")?.calls.push(call);
  /** @type {Map<string, Turn>} */
  const latest = new Map();
  for (const turn of turns) {
    if (turn.receipt.erased) {
      // It may have been in any window.
      latest.clear();
    } else {
      turn.before = latest.get(windowKey(turn.receipt));
      latest.set(windowKey(turn.receipt), turn);
    }
  }
  return { turns, calls, forks: await consultLog(turns), others: receipts.length - turns.length };
}

/** Each window's latest receipt, by its key. The one that was used last comes first. @param {Turn[]} turns */
export function windowsOf(turns) {
  /** @type {Map<string, Receipt>} */
  const windows = new Map();
  for (const { receipt } of turns.toReversed()) {
    if (!receipt.erased && !windows.has(windowKey(receipt))) windows.set(windowKey(receipt), receipt);
  }
  return windows;
}
