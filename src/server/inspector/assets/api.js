// Requests to the server that served this page.

import { here, leaving, queryString } from "./route.js";
import { grant, token } from "./token.js";

export class Refusal extends Error {
  /** @param {number} status 0 if there was no reply. @param {string} message @param {string} [hint] */
  constructor(status, message, hint) {
    super(message);
    this.status = status;
    this.hint = hint;
  }
}

/** @param {unknown} error */
export const isNotFound = (error) => error instanceof Refusal && error.status === 404;

/**
 * Ends with the page, and throws a `Refusal` unless it succeeds.
 * @param {string} path After `/v1/`. @param {Query} [query]
 * @param {{body?: object, signal?: AbortSignal}} [options]
 */
export async function send(path, query = {}, { body, signal = leaving() } = {}) {
  const search = path.includes("?") ? queryString(query).replace("?", "&") : queryString(query);
  const response = await fetch(`/v1/${path}${search}`, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${token()}`, ...(body && { "content-type": "application/json" }) },
    body: body && JSON.stringify(body),
    cache: "no-store",
    signal,
  }).catch(() => {
    signal.throwIfAborted();
    throw new Refusal(0, "The server did not answer", "Check that `annal serve` is still running.");
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  const reply = await response.json().catch(() => ({}));
  throw new Refusal(response.status, reply.error ?? `The server answered ${response.status}`, reply.hint);
}

/** The end user whom the address names, or else the token's. */
export const presentUser = () => here().params.user || grant.bound_to_user || undefined;

/** The project that the address names, or else the token's. Null is none. */
export const presentProject = () => grant.bound_to ?? ((here().params.project ?? grant.project) || null);

/** The parameters that put a request in the project that the address names, and for its user. @returns {Query} */
export function inProject() {
  const { project } = here().params;
  return { ...(project === "" ? { no_project: true } : { project }), user_id: presentUser() };
}

/** Reads something that belongs to no one project. @param {string} path @param {Query} [query] */
export const getGlobal = async (path, query) => (await send(path, query)).json();

/** Reads in the present project, for the present user. @param {string} path @param {Query} [query] */
export const get = (path, query) => getGlobal(path, { ...inProject(), ...query });

/**
 * Reads every page of a list.
 * @param {string} list Its route, and the field that has its items. @param {Query} query @returns {Promise<any[]>}
 */
export async function getAll(list, query) {
  const items = [];
  for (let cursor; cursor !== null;) {
    const page = await get(list, { ...query, cursor, limit: 1000 });
    items.push(...page[list]);
    cursor = page.next_cursor;
  }
  return items;
}

/** Reads what a typed text may be the id of. @param {string} path @returns {Promise<any>} Undefined if it is none. */
export function getIfAny(path) {
  return get(path).catch((error) => {
    if (!(error instanceof Refusal && [400, 404, 413].includes(error.status))) throw error;
  });
}

/**
 * A template tag that percent-encodes ids. A browser would resolve `.` and `..` however they are encoded, so
 * those go in the query.
 * @param {TemplateStringsArray} parts @param {string} id @param {string[]} more
 */
export function at(parts, id, ...more) {
  const isDots = id === "." || id === "..";
  const path = String.raw(parts, ...[isDots ? "-" : id, ...more].map(encodeURIComponent));
  return isDots ? `${path}?${{ "sessions/": "session", "receipts/": "receipt" }[parts[0]] ?? "id"}=${id}` : path;
}

/** A position past which the token can see nothing yet. @returns {Promise<number>} */
export async function newestPosition() {
  if (!grant.bound_to) return (await getGlobal("chain")).position;
  /** @type {LogPage} */
  const page = await getGlobal("log", { limit: 1 });
  return page.records[0]?.position ?? page.next_to ?? 0;
}

/** Every record that passes a filter, oldest first. @param {Query} filter */
export async function allRecords(filter) {
  /** @type {LogRecord[]} */
  const records = [];
  for (let to; to !== null;) {
    /** @type {LogPage} */
    const page = await getGlobal("log", { ...filter, to, limit: 1000 });
    records.push(...page.records);
    to = page.next_to;
  }
  return records.reverse();
}

/** @param {number} position @returns {Promise<LogRecord | undefined>} */
export async function recordAt(position) {
  return (await getGlobal("log", { from: position, to: position })).records[0];
}
