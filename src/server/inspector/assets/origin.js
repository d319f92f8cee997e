// Where a learned memory came from: the entries of a session that it cites.

import { Refusal } from "./api.js";
import { h } from "./dom.js";
import { entryRow, readEntries } from "./entry.js";
import { brief } from "./format.js";
import { load } from "./load.js";
import { paged } from "./pager.js";
import { muted, padded, panel } from "./parts.js";
import { address } from "./route.js";
import { ofUser } from "./token.js";

/** @param {string} session @param {number} index @param {string | undefined} user */
async function cited(session, index, user) {
  try {
    const [entry] = await readEntries(session, index, index, { user_id: user });
    const href = address("sessions", session, { ...ofUser(user), entry: index });
    return entryRow(entry, h("a", { href }, `entry ${index}`));
  } catch (error) {
    if (!(error instanceof Refusal && [400, 404, 410].includes(error.status))) throw error;
    return padded(muted(`Entry ${index} is no longer there.`));
  }
}

/** @param {Citation} citation @param {string | undefined} user The memory's, and so the session's. */
export function origin({ session, entries }, user) {
  return panel("Learned from",
    entries.length === 0 ? padded(muted("It cites no entry.")) : paged(entries.length, 10, (start, end) =>
      load(() => Promise.all(entries.slice(start, end).map((index) => cited(session, index, user)))), { name: "cited" }),
    ["session", h("a", { href: address("sessions", session, ofUser(user)) }, brief(session, 60))]);
}
