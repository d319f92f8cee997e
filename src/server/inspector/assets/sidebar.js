// The sections, the project, the end user, and who is signed in.

import { h } from "./dom.js";
import { showShortcuts } from "./keys.js";
import { button } from "./parts.js";
import { address, go, here, reload } from "./route.js";
import { themeButton } from "./theme.js";
import { dropToken, grant, ofUser, within } from "./token.js";

export const brand = () =>
  h("div", { class: "brand" }, h("img", { src: "/assets/icon.svg", alt: "", width: 24, height: 24 }), "annal");

/** @param {string} section */
function projectField(section) {
  const input = h("input", {
    value: grant.bound_to ?? here().params.project ?? grant.project,
    placeholder: "none",
    readonly: grant.bound_to !== null,
    title: grant.bound_to ? "The token is bound to this project" : "Type a project's id and press Enter",
    spellcheck: "false",
  });
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    // The same id in another project is another user.
    go(address(section, "", within(input.value.trim() || null, undefined)));
  }
  return h("form", { onsubmit }, h("label", {}, h("span", {}, "Project"), input));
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
