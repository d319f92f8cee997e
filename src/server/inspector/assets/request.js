// The text of a request to a model, and the tools and messages that it is made of.

import { spans } from "./json-spans.js";

/** @import { Span } from "./json-spans.js" */
/** @typedef {{text: string, isJson: boolean}} Prompt */

/** The fields that a provider caches, in the order that it reads them, whatever order a client sent them in. */
const CACHED = ["tools", "system", "instructions", "messages", "input"];

/**
 * The `request` of a reply, byte for byte.
 * @param {string} reply The reply's JSON. @param {unknown} request That field, parsed. @returns {Prompt}
 */
export function promptOf(reply, request) {
  if (typeof request === "string") return { text: request, isJson: false };
  const span = spans(reply).find(({ key }) => key === "request");
  return { text: reply.slice(span?.start, span?.end), isJson: true };
}

/** The tools and messages of a provider's request. @param {string} text @returns {Span[]} */
export function units(text) {
  const fields = spans(text).filter(({ start }) => !text.startsWith("null", start));
  return CACHED.flatMap((key) => fields.filter((field) => field.key === key)).flatMap((field) =>
    (text[field.start] === "[" ? spans(text, field.start).map((span) => ({ ...span, key: field.key })) : [field]));
}

/** @param {string} text @param {Span} span @returns {any} */
export const valueAt = (text, { start, end }) => JSON.parse(text.slice(start, end));
