// A part of a page that has to be fetched first.

import { Refusal } from "./api.js";
import { fill, h } from "./dom.js";
import { button, prose } from "./parts.js";
import { leaving } from "./route.js";

/** @param {unknown} error @param {() => unknown} retry */
export function failure(error, retry) {
  const isRefusal = error instanceof Refusal;
  if (!isRefusal) console.error(error);
  const mayPass = !isRefusal || error.status === 0 || error.status >= 500;
  return h("div", { class: "empty failure", role: "alert" },
    h("strong", {}, error instanceof Error ? error.message : String(error)),
    isRefusal && error.hint && h("p", {}, prose(error.hint)),
    mayPass && button("Try again", retry));
}

/**
 * Stands in for what `make` gives, and then shows that, or why it failed.
 * @param {() => Promise<Child>} make
 */
export function load(make, waiting = "Loading…") {
  const [slot, signal] = [h("div", { class: "slot" }), leaving()];
  async function attempt() {
    slot.ariaBusy = "true";
    fill(slot, h("p", { class: "waiting" }, waiting));
    const made = await make().catch((error) => !signal.aborted && failure(error, attempt));
    fill(slot, made);
    slot.ariaBusy = null;
    slot.dispatchEvent(new Event("loaded", { bubbles: true }));
  }
  attempt();
  return slot;
}

/**
 * For what is costly: a button that starts the work.
 * @param {Child} why @param {string} label @param {() => Promise<Child>} make
 */
export function onRequest(why, label, make) {
  const slot = h("div", { tabindex: -1 }, h("div", { class: "empty" }, h("p", {}, why), button(label, () => {
    fill(slot, load(make));
    slot.focus();
  })));
  return slot;
}
