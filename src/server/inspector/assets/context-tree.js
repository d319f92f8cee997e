// A session's context tree.

import { at, get } from "./api.js";
import { h } from "./dom.js";
import { brief } from "./format.js";
import { badge, more, muted, padded, stored } from "./parts.js";

/** Branches of at least this priority start open: what is running or has failed, and the task. */
const URGENT = 80;

/** @param {ContextNode[]} nodes @returns {HTMLElement} */
function branches(nodes) {
  return h("ul", { class: "tree" }, nodes.map(({ title, description, status, priority, children }) => {
    // A description starts with the status, which has its badge here.
    const detail = status ? description.replace(new RegExp(`^${status}:? ?`), "") : description;
    const label = h("span", { class: "twig" },
      h("span", { title: brief(detail, 1000) },
        h("b", {}, brief(title, 80)), " ", status && badge(status), " ", muted(brief(detail, 240))),
      h("span", { class: "muted", title: "Priority" }, String(priority)));
    return h("li", {}, children.length
      ? h("details", { open: priority >= URGENT }, h("summary", {}, label), branches(children))
      : label);
  }));
}

/** @param {string} session */
export async function contextTree(session) {
  /** @type {ContextTree} */
  const { nodes, prompt } = await get(at`sessions/${session}/tree`);
  return [
    padded(branches(nodes)),
    more("As a model would read it", () => padded(stored(prompt, "code"))),
  ];
}
