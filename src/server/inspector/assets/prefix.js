// Where a request stops repeating the one before it. A receipt has only the number of tokens, so this finds
// that request and compares the two.

import { at, get, inProject, recordAt, send } from "./api.js";
import { spans } from "./json-spans.js";

/** @import { Span } from "./json-spans.js" */
/** @typedef {{context: Context, prompt: string}} Served */

/** How many of a session's receipts are looked through for the one before. */
const MOST_CANDIDATES = 100;

/** What a prefix break means. @type {Record<string, string | undefined>} */
export const BREAKS = {
  compaction: "Older entries were archived to make room.",
  cleared: "The session was cleared.",
  larger_budget: "The budget grew, so archived entries came back.",
  system_prompt: "The system prompt was replaced, or a later system message moved behind a newer turn.",
  tools: "A tool was added or redefined.",
  forgotten: "Something in the window was forgotten or erased.",
  goals: "The goals were moved to the end.",
  late_result: "A call that was shown as interrupted got its result, or one of the provider's own was given up.",
  layout: "An older release laid out the request before differently.",
  pop: "Entries that the request before showed were taken back.",
};

/**
 * A context, with the very text that was served, unless its receipt has been erased.
 * @param {string} receipt @returns {Promise<Served | undefined>}
 */
export async function served(receipt) {
  const text = await (await send(at`receipts/${receipt}`, inProject())).text();
  /** @type {Context | ErasedContext} */
  const context = JSON.parse(text);
  if (context.erased) return undefined;
  if (typeof context.request === "string") return { context, prompt: context.request };
  const request = spans(text).find(({ key }) => key === "request");
  return { context, prompt: text.slice(request?.start, request?.end) };
}

/**
 * The tools and messages of a provider's request, in the order that they are cached.
 * @param {string} prompt @returns {Span[]}
 */
export function units(prompt) {
  return spans(prompt).filter(({ start }) => prompt[start] === "[")
    .flatMap(({ key, start }) => spans(prompt, start).map((span) => ({ ...span, key })));
}

/** What was asked for when a receipt was built. @param {Receipt} receipt */
export async function optionsOf({ position }) {
  return (await recordAt(position))?.events.find(({ kind }) => kind === "context.built")?.payload ?? {};
}

/**
 * The receipt that this one followed: its session's last in the same form, project, user and audience, or for a
 * fork's first, its parent's. An erased one may have been that, so none is named from behind it.
 * @param {Receipt} receipt @param {Record<string, any>} options
 */
export async function predecessor(receipt, options) {
  const { session, project_id, user_id } = receipt;
  /** @param {Query} query @param {number} before */
  async function newest(query, before) {
    /** @type {ReceiptPage} */
    const { receipts } = await get("receipts", { ...query, user_id, limit: MOST_CANDIDATES });
    for (const other of receipts) {
      if (other.position >= before || other.project_id !== project_id || other.user_id !== user_id) continue;
      if (other.erased) return null;
      if (other.form !== receipt.form) continue;
      const others = await optionsOf(other);
      if (["repo", "task", "agent"].every((name) => others[name] === options[name])) return other;
    }
    return undefined;
  }
  if (session === null) return undefined;
  const own = await newest({ session, cursor: receipt.receipt }, receipt.position);
  if (own !== undefined || receipt.reused_tokens === 0) return own;
  /** @type {SessionSummary} */
  const { forked_from } = await get(at`sessions/${session}`, { user_id });
  return forked_from === null ? undefined : newest({ session: forked_from }, Number.parseInt(options.session, 10));
}

/**
 * Breakpoints move from one request to the next, and are no part of the prefix.
 * @param {string} prompt @param {Span} span
 */
function withoutBreakpoints(prompt, { start, end }) {
  return JSON.stringify(JSON.parse(prompt.slice(start, end)), (key, value) => (key === "cache_control" ? undefined : value));
}

/** The index in `now.prompt` at which the cached prefix ends. @param {Served} before @param {Served} now */
export function prefixEnd({ prompt: old }, { prompt, context }) {
  if (typeof context.request === "string") {
    if (prompt.startsWith(old)) return old.length;
    let same = 0;
    while (old[same] === prompt[same]) same++;
    // A section counts only if all of it is repeated.
    return Math.max(0, ...["\n## ", "\n### "].map((mark) => prompt.lastIndexOf(mark, same)));
  }
  const olds = units(old);
  let end = 0;
  for (const [index, unit] of units(prompt).entries()) {
    if (!olds[index] || withoutBreakpoints(old, olds[index]) !== withoutBreakpoints(prompt, unit)) break;
    end = unit.end;
  }
  return end;
}
