// Telling why a cached prefix broke, and showing what changed there.

import { difference } from "./diff.js";
import { h } from "./dom.js";
import { badge, facts, muted, stored } from "./parts.js";

/** @import { Comparison } from "./prefix.js" */

/** @type {Record<string, string | undefined>} */
const CAUSES = {
  compaction: "Older entries were archived to make room.",
  cleared: "The session was cleared.",
  larger_budget: "The budget grew, so archived entries came back.",
  system_prompt: "The system prompt was replaced, or a later system message moved behind a newer turn.",
  tools: "A tool was added, redefined or left out.",
  forgotten: "Something in the window was forgotten or erased.",
  goals: "The goals were moved to the end.",
  late_result: "A call that was shown as interrupted got its result, or one of the provider's own was given up.",
  layout: "An older release laid out the request before differently.",
  pop: "Entries that the request before showed were taken back.",
  history: "The client changed or left out a message that it had sent before.",
  model: "Each model has a cache of its own.",
  cache_miss: "The provider had less in its cache than for the request before, though this one extends it.",
};

/** @param {string[]} causes */
export const causeList = (causes) => causes.map((cause) => h("div", {}, badge(cause, "warn"), " ", muted(CAUSES[cause])));

/** Whether one text is an edit of the other, and not something else in its place. @param {string} was @param {string} now */
function isEdit(was, now) {
  const shortest = Math.min(was.length, now.length);
  let [start, end] = [0, 0];
  while (start < shortest && was[start] === now[start]) start++;
  while (start + end < shortest && was.at(-1 - end) === now.at(-1 - end)) end++;
  return 2 * (start + end) > shortest;
}

/** @param {NonNullable<Comparison["change"]>} change */
export function firstChange({ place, was, now }) {
  const side = (/** @type {string} */ text) => (text ? stored(text, "prose", 300) : muted("nothing"));
  return facts(isEdit(was, now)
    ? [["At", h("code", {}, place)], ["Change", difference(was, now)]]
    : [["At", h("code", {}, place)], ["Was", side(was)], ["Now", side(now)]]);
}
