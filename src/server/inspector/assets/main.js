// Signs in, and draws the page that the address names.

import { getGlobal } from "./api.js";
import { fill, h } from "./dom.js";
import { onKey } from "./keys.js";
import { failure } from "./load.js";
import { callPage } from "./pages/call.js";
import { callsPage } from "./pages/calls.js";
import { filePage } from "./pages/file.js";
import { filesPage } from "./pages/files.js";
import { memoriesPage } from "./pages/memories.js";
import { memoryPage } from "./pages/memory.js";
import { queuePage } from "./pages/queue.js";
import { receiptPage } from "./pages/receipt.js";
import { receiptsPage } from "./pages/receipts.js";
import { sessionPage } from "./pages/session.js";
import { sessionsPage } from "./pages/sessions.js";
import { signInPage } from "./pages/sign-in.js";
import { timelinePage } from "./pages/timeline.js";
import { usersPage } from "./pages/users.js";
import { empty, heading } from "./parts.js";
import { here, leave, leaving } from "./route.js";
import { sidebar } from "./sidebar.js";
import { applyTheme } from "./theme.js";
import { adoptToken, dropToken, grant, token } from "./token.js";

/**
 * Each section's list, and the page of one of its items.
 * @type {Map<string, [() => Child, ((id: string) => Child)?]>}
 */
const SECTIONS = new Map([
  ["timeline", [timelinePage]],
  ["memories", [memoriesPage, memoryPage]],
  ["receipts", [receiptsPage, receiptPage]],
  ["sessions", [sessionsPage, sessionPage]],
  ["calls", [callsPage, callPage]],
  ["users", [usersPage]],
  ["files", [filesPage, filePage]],
  ["queue", [queuePage]],
]);

/** The token that `grant` describes. @type {string | null} */
let granted = null;

function page() {
  const { section, id } = here();
  const [list, item] = SECTIONS.get(section) ?? [];
  if (list) return id && item ? item(id) : list();
  return [heading("Not found"), empty("There is no such page", "Choose a section to go on.")];
}

/**
 * Gives the focus to the twin of the control that had it, once that is drawn.
 * @param {HTMLElement} main @param {string} [kept]
 */
function restoreFocus(main, kept) {
  main.focus({ preventScroll: true });
  if (!kept) return scrollTo(0, 0);
  const attempt = () => {
    const twin = document.querySelector(`[data-keep="${CSS.escape(kept)}"]`);
    if (twin instanceof HTMLElement && document.activeElement === main) twin.focus({ preventScroll: true });
    if (twin instanceof HTMLInputElement && twin.type === "search") twin.selectionStart = twin.value.length;
  };
  main.addEventListener("loaded", attempt);
  attempt();
}

async function draw() {
  leave();
  adoptToken();
  const signal = leaving();
  if (!token()) return signInPage(false);
  if (granted !== token()) {
    try {
      Object.assign(grant, await getGlobal("token"));
      granted = token();
    } catch (error) {
      if (!signal.aborted) fill(document.body, h("main", { class: "alone" }, failure(error, draw)));
      return;
    }
  }
  const kept = document.activeElement?.getAttribute("data-keep") ?? undefined;
  const main = h("main", { tabindex: -1 }, page());
  fill(document.body, sidebar([...SECTIONS.keys()]), main);
  restoreFocus(main, kept);
}

addEventListener("hashchange", draw);
addEventListener("keydown", onKey);
addEventListener("unauthorized", () => {
  leave();
  dropToken();
  signInPage(true);
});
applyTheme();
draw();
