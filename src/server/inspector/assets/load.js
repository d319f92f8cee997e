// A part of a page that has to be fetched first.

import { Refusal } from "./api.js";
import { fill, h } from "./dom.js";
import { button, prose } from "./parts.js";
import { leaving } from "./route.js";

/** The server words its hints for a program. One that names a route is no use on a page. @param {Refusal} refusal */
function advice({ hint, status }) {
  if (!hint?.includes("/v1/")) return hint;
  if (status === 404) return "Check the spelling, and the project and the user in the sidebar.";
  return status === 403 ? "Sign in with a token that may read this." : undefined;
}

/** @param {unknown} error @param {() => unknown} retry */
export function failure(error, retry) {
  const isRefusal = error instanceof Refusal;
  if (!isRefusal) console.error(error);
  const mayPass = !isRefusal || error.status === 0 || error.status >= 500;
  const hint = isRefusal && advice(error);
  return h("div", { class: "empty failure", role: "alert" },
    h("strong", {}, error instanceof Error ? error.message : String(error)),
    hint && h("p", {}, prose(hint)),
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
    fill(slot, waiting && h("p", { class: "waiting" }, waiting));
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
