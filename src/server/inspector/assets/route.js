// Where the user is. All of it is in the address, `#/SECTION/ID?FILTERS`, so any view can be linked to.

let visit = new AbortController();

/** Ends the requests and timers of the page that is being left. */
export function leave() {
  visit.abort();
  visit = new AbortController();
}

/** Aborts when the present page is left. */
export const leaving = () => visit.signal;

/** @param {string} text */
function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function here() {
  const [, section, id, query] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  /** @type {Record<string, string | undefined>} */
  const params = Object.fromEntries(new URLSearchParams(query));
  return { section: section || "timeline", id: decode(id), params };
}

/** Leaves out what is unset, and repeats a name for each item of a list. @param {Query} query */
export function queryString(query) {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    for (const item of [value ?? []].flat()) search.append(name, String(item));
  }
  return search.size ? `?${search}` : "";
}

/**
 * An address in the present project and for the present user, unless `params` has others. An empty `project` means none.
 * @param {string} section @param {string} [id] @param {Query} [params]
 */
export function address(section, id = "", params = {}) {
  const { project, user } = here().params;
  const query = queryString({ project, user, ...params });
  return `#/${section}${id && `/${encodeURIComponent(id)}`}${query}`;
}

/** The present address, with some parameters changed. @param {Query} changes */
export function amended(changes) {
  const { section, id, params } = here();
  return address(section, id, { ...params, ...changes });
}

/** Notes in the address what the page already shows, so that Back and a bookmark return to it. @param {Query} changes */
export const remember = (changes) => history.replaceState(null, "", amended(changes));

/** Draws the present page again. */
export function reload() {
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** @param {string} target */
export function go(target) {
  if (target === location.hash) reload();
  else location.hash = target;
}

/** @param {number} milliseconds @returns {Promise<void>} */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
