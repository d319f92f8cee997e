// A session's turns. Each is a receipt, with the calls that sent it.

import { getAll, presentUser } from "./api.js";
import { brief } from "./format.js";
import { windowKey } from "./receipt.js";

/**
 * @typedef {object} Turn
 * @property {number} number From 1, through all of the session's windows.
 * @property {ListedReceipt} receipt
 * @property {Call[]} calls Oldest first.
 * @property {Turn} [before] The turn that it goes on from, if that is known.
 */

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

/** Whether its receipt names a break, or its counts show one. @param {Turn} turn */
export function isBroken(turn) {
  const { receipt, before } = turn;
  if (receipt.erased || receipt.prefix_break) return !receipt.erased;
  if (!before || before.receipt.erased) return false;
  const [cached, cachedBefore] = [turn, before].map((it) => usageOf(it)?.cached_tokens);
  return (receipt.as_sent && receipt.reused_tokens < before.receipt.tokens) || (cached ?? Infinity) < (cachedBefore ?? 0);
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
  return { turns, calls, others: receipts.length - turns.length };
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
