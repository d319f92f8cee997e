// The memories that took each other's place, each with what it changed.

import { at, getIfAny } from "./api.js";
import { difference } from "./diff.js";
import { h } from "./dom.js";
import { brief } from "./format.js";
import { badge, muted, stored, time } from "./parts.js";
import { address } from "./route.js";

const MOST_EACH_WAY = 10;

/** @param {ElementHistory} history */
const olderOf = ({ revisions }) => revisions.findLast(({ supersedes }) => supersedes !== null)?.supersedes ?? undefined;

/** @param {ElementHistory} history */
const newerOf = (history) => history.superseded_by;

/** @param {ElementHistory} history */
const contentOf = ({ revisions }) => revisions.findLast(({ element }) => element)?.element?.content ?? "";

/**
 * @param {ElementHistory} from @param {(history: ElementHistory) => string | undefined} next
 * @param {Set<string>} seen A forgotten id can be used again, so a chain can lead back to itself.
 */
async function walk(from, next, seen) {
  /** @type {ElementHistory[]} */
  const found = [];
  let id = next(from);
  while (id !== undefined && !seen.has(id) && found.length < MOST_EACH_WAY) {
    seen.add(id);
    const history = await getIfAny(at`elements/${id}/history`);
    if (history) found.push(history);
    id = history && next(history);
  }
  return { found, goesOn: id !== undefined && !seen.has(id) };
}

/** Newest first. @param {ElementHistory} own */
export async function corrections(own) {
  const seen = new Set([own.id]);
  const [newer, older] = [await walk(own, newerOf, seen), await walk(own, olderOf, seen)];
  const chain = [...newer.found.toReversed(), own, ...older.found];
  return h("ol", { class: "stack" },
    newer.goesOn && h("li", {}, muted("There are newer ones. Open the first of these to go on.")),
    chain.map((history, index) => h("li", { "data-row": true, "aria-current": history === own && "true" },
      h("div", { class: "line" },
        history === own
          ? h("b", {}, brief(own.id, 40))
          : h("a", { href: address("memories", history.id) }, brief(history.id, 40)),
        badge(history.status), time(history.revisions[0].time)),
      chain[index + 1]
        ? difference(contentOf(chain[index + 1]), contentOf(history))
        : stored(contentOf(history), "prose", 600))),
    older.goesOn && h("li", {}, muted("There are older ones. Open the last of these to go on.")));
}
