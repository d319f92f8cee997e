// Reading a receipt: its context, its record, and the receipt that it followed.

import { at, get, inProject, recordAt, send } from "./api.js";
import { promptOf } from "./request.js";

/** @import { Prompt } from "./request.js" */
/** @typedef {{id: string, context: Context, prompt: Prompt}} Served */

/** How many of a session's receipts are looked through for the one before. */
const MOST_CANDIDATES = 100;

/**
 * A context, with the very text that was served, unless its receipt has been erased.
 * @param {string} id @returns {Promise<Served | undefined>}
 */
export async function served(id) {
  const text = await (await send(at`receipts/${id}`, inProject())).text();
  /** @type {Context | ErasedContext} */
  const context = JSON.parse(text);
  return context.erased ? undefined : { id, context, prompt: promptOf(text, context.request) };
}

/** A receipt as the log has it, with its options and its references to events. @param {Receipt} receipt */
export async function loggedReceipt({ position }) {
  return (await recordAt(position))?.events.find(({ kind }) => kind === "context.built")?.payload ?? {};
}

/**
 * Names a receipt's window. A user's requests of one session extend each other only within a window.
 * @param {Receipt} receipt
 */
export const windowKey = ({ form, as_sent, repo, task, agent }) => JSON.stringify([form, as_sent, repo, task, agent]);

/**
 * The receipt that this one followed: its session's last in the same window, or for a fork's first, its
 * parent's. An erased one may have been that, so none is named from behind it.
 * @param {Receipt} receipt @param {Record<string, any>} logged
 */
export async function predecessor(receipt, logged) {
  const { session, project_id, user_id } = receipt;
  /** @param {Query} query @param {number} before */
  async function newest(query, before) {
    /** @type {ReceiptPage} */
    const { receipts } = await get("receipts", { ...query, user_id, limit: MOST_CANDIDATES });
    for (const other of receipts) {
      if (other.position >= before || other.project_id !== project_id || other.user_id !== user_id) continue;
      if (other.erased) return null;
      if (windowKey(other) === windowKey(receipt)) return other;
    }
    return undefined;
  }
  if (session === null) return undefined;
  const own = await newest({ session, cursor: receipt.receipt }, receipt.position);
  if (own !== undefined || (receipt.reused_tokens === 0 && !receipt.as_sent)) return own;
  /** @type {SessionSummary} */
  const { forked_from } = await get(at`sessions/${session}`, { user_id });
  return forked_from === null ? undefined : newest({ session: forked_from }, Number.parseInt(logged.session, 10));
}
