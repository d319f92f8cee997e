// Keeping part of a page up to date, and saying so when that fails.

import { fill, h } from "./dom.js";
import { notice, time } from "./parts.js";
import { leaving, pause } from "./route.js";

/**
 * Runs `work` at intervals while this page is in view.
 * @param {number} milliseconds @param {() => Promise<unknown>} work
 * @returns {HTMLElement} Holds a warning for as long as the work fails.
 */
export function keepFresh(milliseconds, work) {
  const [warning, signal] = [h("div", { class: "outdated", role: "status" }), leaving()];
  let read = new Date();
  async function attempt() {
    try {
      await work();
      read = new Date();
      fill(warning);
    } catch (error) {
      if (warning.hasChildNodes() || !(error instanceof Error)) return;
      fill(warning, notice("bad", h("b", {}, "Not up to date. "), `${error.message}. This is as of `, time(read.toISOString())));
    }
  }
  (async () => {
    for (await pause(milliseconds); !signal.aborted; await pause(milliseconds)) {
      if (!document.hidden) await attempt();
    }
  })();
  return warning;
}
