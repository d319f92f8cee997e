// The sections, the project, the end user, and who is signed in.

import { getGlobal, presentProject } from "./api.js";
import { fill, h } from "./dom.js";
import { showShortcuts } from "./keys.js";
import { button } from "./parts.js";
import { address, go, here, reload } from "./route.js";
import { themeButton } from "./theme.js";
import { dropToken, grant, ofUser, token, within } from "./token.js";

export const brand = () =>
  h("div", { class: "brand" }, h("img", { src: "/assets/icon.svg", alt: "", width: 24, height: 24 }), "annal");

/** Listing projects counts all that they have, so the list is kept between pages. */
const known = { token: "", projects: /** @type {string[]} */ ([]) };

/** @param {string} section */
function projectField(section) {
  /** @type {HTMLSelectElement} */
  const select = h("select", {
    "data-keep": "sidebar-project",
    disabled: grant.bound_to !== null,
    title: grant.bound_to && "The token is bound to this project",
    // The same id in another project is another user.
    onchange: () => go(address(section, "", within(select.value || null, undefined))),
    onpointerenter: refresh,
    onfocus: refresh,
  });
  let [drawn, isReading] = ["", false];
  function draw() {
    const present = presentProject() ?? "";
    const ids = [...new Set([...known.projects, grant.project ?? "", present, ""])].sort();
    // Drawing it again would close it.
    if (drawn === JSON.stringify(ids)) return;
    drawn = JSON.stringify(ids);
    fill(select, ids.map((id) => h("option", { value: id, selected: id === present }, id || "(none)")));
  }
  async function refresh() {
    if (grant.bound_to || isReading) return;
    isReading = true;
    /** @type {{projects: Owner[]} | undefined} */
    const list = await getGlobal("projects").catch(() => undefined);
    isReading = false;
    if (!list) return;
    Object.assign(known, { token: token(), projects: list.projects.map(({ project_id }) => project_id) });
    draw();
  }
  if (known.token !== token()) {
    known.projects = [];
    refresh();
  }
  draw();
  return h("label", {}, h("span", {}, "Project"), select);
}

/** @param {string} section */
function userField(section) {
  const { project = grant.project, user } = here().params;
  const fixed = grant.bound_to_user ? "The token is bound to this user" : !project && "A user belongs to a project";
  const input = h("input", {
    value: grant.bound_to_user ?? user,
    placeholder: project ? "all" : "none",
    readonly: Boolean(fixed),
    title: fixed || "Type an end user's id and press Enter",
    spellcheck: "false",
  });
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    // Ids match exactly, spaces included.
    go(address(section, "", ofUser(project && input.value.trim() ? input.value : undefined)));
  }
  return h("form", { onsubmit }, h("label", {}, h("span", {}, "User"), input));
}

function signOut() {
  dropToken();
  reload();
}

/** @param {string[]} sections */
export function sidebar(sections) {
  const { section } = here();
  const links = sections.map((name, index) =>
    h("a", { href: address(name), "aria-current": name === section && "page", "aria-keyshortcuts": index + 1 },
      name[0].toUpperCase() + name.slice(1),
      h("kbd", { "aria-hidden": "true" }, String(index + 1))));
  return h("aside", { class: "sidebar" },
    h("button", { class: "skip", onclick: () => document.querySelector("main")?.focus() }, "Skip to the page"),
    brand(),
    projectField(section),
    userField(section),
    h("nav", { "aria-label": "Sections" }, links),
    h("footer", {},
      themeButton(),
      button("Keyboard", showShortcuts),
      button("Sign out", signOut),
      h("small", {}, [grant.name, grant.read_only && "read-only", `v${grant.version}`].filter(Boolean).join(" · "))));
}
