// Where a request stops repeating the one before it, and why. A receipt has only a number of tokens and one
// cause, and one that the gateway merely recorded has no cause. So this compares the two requests.

import { at, get } from "./api.js";
import { readable, speaker } from "./message.js";
import { units, valueAt } from "./request.js";

/** @import { Served } from "./receipt.js" */
/** @import { Span } from "./json-spans.js" */

/**
 * @typedef {object} Comparison
 * @property {number} end The index in the text at which the repeated part ends, or 0 if that is not one stretch.
 * @property {number} repeated How many of its tools and messages are repeated.
 * @property {string[]} causes None if it extends the request before.
 * @property {{place: string, was: string, now: string}} [change] The first thing that differs.
 */

const CHANGED_LINES = 4;
const BARE_TEXT = ["type", "text", "cache_control"];

/**
 * A value without what moves from one request to the next at no cost: breakpoints, and the blocks that carry them.
 * @param {unknown} value
 */
export function plain(value) {
  return JSON.stringify(value, (key, inner) => {
    const only = Array.isArray(inner) && inner.length === 1 ? inner[0] : inner;
    const isBareText = only?.type === "text" && Object.keys(only).every((name) => BARE_TEXT.includes(name));
    return key === "cache_control" ? undefined : isBareText ? only.text : inner;
  });
}

/** @param {string} text */
function parsed(text) {
  const all = units(text).map((span) => ({ span, value: valueAt(text, span) }))
    .map(({ span, value }) => ({ span, value, role: speaker(value, span.key), plain: plain(value) }));
  const rest = all.filter(({ span }) => span.key !== "tools");
  const opening = rest.findIndex(({ role }) => role !== "system" && role !== "developer");
  const joined = (/** @type {typeof all} */ some) => some.map((unit) => unit.plain).join();
  return {
    all,
    model: String(JSON.parse(text).model),
    tools: joined(all.filter(({ span }) => span.key === "tools")),
    system_prompt: joined(opening < 0 ? rest : rest.slice(0, opening)),
  };
}

/** @param {Record<string, unknown>} old @param {Record<string, unknown>} now */
const headChanges = (old, now) => ["tools", "system_prompt"].filter((part) => old[part] !== now[part]);

/** @param {Span[]} spans */
const isInOrder = (spans) => spans.every((span, index) => index === 0 || spans[index - 1].end <= span.start);

/** @param {string} oldText @param {string} text @returns {Comparison} */
function compareJson(oldText, text) {
  const [old, now] = [parsed(oldText), parsed(text)];
  if (old.model !== now.model) {
    return { end: 0, repeated: 0, causes: ["model"], change: { place: "the model", was: old.model, now: now.model } };
  }
  const differs = old.all.findIndex((unit, index) => unit.plain !== now.all[index]?.plain);
  const repeated = differs < 0 ? old.all.length : differs;
  const end = isInOrder(now.all.map(({ span }) => span)) ? (now.all[repeated - 1]?.span.end ?? 0) : 0;
  if (differs < 0) return { end, repeated, causes: [] };
  const [was, is] = [old.all[differs], now.all.at(differs)];
  // What reads the same differs in a field that is not text.
  const isTextual = was.span.key !== "tools" && readable(was.value) !== readable(is?.value);
  const [before, after] = [was, is].map((unit) => (isTextual ? readable(unit?.value) : (unit?.plain ?? "")));
  const { key } = (is ?? was).span;
  const place = `${key}[${now.all.slice(0, differs).filter(({ span }) => span.key === key).length}]`;
  return { end, repeated, causes: headChanges(old, now), change: { place, was: before, now: after } };
}

/** Stored text cannot spell a heading, so these are annal's own. @param {string} text */
function textHead(text) {
  const sections = `\n${text}`.split("\n## ");
  return { system_prompt: sections[0].trim(), tools: sections.find((section) => section.startsWith("Tools\n"))?.trim() };
}

/** The first few lines from where two texts part. @param {string} old @param {string} text */
function changedLines(old, text) {
  const [olds, lines] = [old.split("\n"), text.split("\n")];
  const first = olds.findIndex((line, index) => line !== lines[index]);
  const [was, now] = [olds, lines].map((all) => all.slice(first, first + CHANGED_LINES).join("\n").trim());
  return first < 0 ? undefined : { place: `line ${first + 1}`, was, now };
}

/** @param {Served} before @param {Served} now @returns {Promise<Comparison>} */
async function compareText(before, now) {
  /** @type {ContextDiff} */
  const { reused_bytes = 0 } = await get(at`receipts/${before.id}/diff`, { to: now.id });
  const [old, text] = [before.prompt.text, now.prompt.text];
  const bytes = new TextEncoder().encode(text).subarray(0, reused_bytes);
  const start = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
  if (start === old) return { end: start.length, repeated: 0, causes: [] };
  return { end: start.length, repeated: 0, causes: headChanges(textHead(old), textHead(text)), change: changedLines(old, text) };
}

/** Both have to be whole, and of one form. @param {Served} before @param {Served} now @returns {Promise<Comparison>} */
export async function compare(before, now) {
  const found = now.prompt.isJson ? compareJson(before.prompt.text, now.prompt.text) : await compareText(before, now);
  const causes = new Set([...(now.context.prefix_break ? [now.context.prefix_break] : []), ...found.causes]);
  return { ...found, causes: found.change && causes.size === 0 ? ["history"] : [...causes] };
}
