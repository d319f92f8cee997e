// The project's end users, with what each has.

import { get, presentProject } from "../api.js";
import { h } from "../dom.js";
import { brief, count, money, number } from "../format.js";
import { load } from "../load.js";
import { empty, footer, heading, panel, step, table } from "../parts.js";
import { address, amended, here } from "../route.js";
import { grant, ofUser } from "../token.js";

const PAGE = 50;
/** Each is a count, and the section that lists what it counts. */
const KINDS = ["memories", "sessions", "receipts", "calls"];

/** @param {Owner} owner @param {UsageGroup | undefined} usage */
function cells({ user_id = "", counts }, usage) {
  const link = (/** @type {string} */ section, /** @type {string} */ text) =>
    h("a", { href: address(section, "", ofUser(user_id)) }, text);
  return [
    link("timeline", brief(user_id, 80)),
    ...KINDS.map((kind) => (counts[kind] ? link(kind, number(counts[kind])) : "0")),
    usage ? number(usage.input_tokens + usage.output_tokens) : "–",
    money(usage?.cost ?? null),
  ];
}

async function list() {
  if (presentProject() === null) return empty("A user belongs to a project", "Choose one in the sidebar.");
  const { cursor } = here().params;
  const everyone = { user_id: grant.bound_to_user };
  /** @type {[UserPage, UsageReport]} */
  const [{ users, next_cursor }, { groups }] = await Promise.all([
    get("users", { ...everyone, cursor, limit: PAGE }),
    get("usage", { ...everyone, by: "user", limit: 1_000_000 }),
  ]);
  if (users.length === 0) return empty("No users in this project", "`annal memory add --user-id ID` adds one.");
  const usage = new Map(groups.map((group) => [group.key, group]));
  return [
    table(["User*", "Memories>", "Sessions>", "Receipts>", "Calls>", "Tokens>", "Cost>"],
      users.map((owner) => cells(owner, usage.get(owner.user_id ?? "")))),
    footer(count(users.length, "user"),
      cursor && step("First", amended({ cursor: undefined })),
      next_cursor && step("Next", amended({ cursor: next_cursor }))),
  ];
}

export function usersPage() {
  return [
    heading("Users", "The people whom agents serve in this project. Each is kept apart from the others."),
    panel("Oldest first", load(list)),
  ];
}
