// The bearer token, which lives as long as the tab, and what the server says that it may do.

const KEY = "annal.token";

/** Moves the token of a printed link out of the address and the history. */
export function adoptToken() {
  const given = tokenIn(location.hash);
  if (given === null) return;
  keepToken(given);
  history.replaceState(null, "", "#/timeline");
}

/** The token of a printed link. @param {string} link */
export function tokenIn(link) {
  const found = /#token=(.*)$/.exec(link)?.[1];
  // In a fragment, a plus sign is not a space.
  return found === undefined ? null : new URLSearchParams(`t=${found.replaceAll("+", "%2B")}`).get("t");
}

export const token = () => sessionStorage.getItem(KEY);

/** @param {string} value */
export const keepToken = (value) => sessionStorage.setItem(KEY, value);

export const dropToken = () => sessionStorage.removeItem(KEY);

/** Filled in before any page is drawn. @type {Grant} */
export const grant = {
  name: "", read_only: true, erase: false, bound_to: null, bound_to_user: null, project: null, workspace: null, version: "",
};

/** The parameter that leads to what a user has, or without one to what is shared. @param {string | undefined} user */
export const ofUser = (user) => ({ user: grant.bound_to_user ? undefined : user });

/**
 * The parameters that lead to where something of this project and user is found.
 * @param {string | null} project @param {string | undefined} user
 */
export function within(project, user) {
  return { project: grant.bound_to || project === grant.project ? undefined : (project ?? ""), ...ofUser(user) };
}
