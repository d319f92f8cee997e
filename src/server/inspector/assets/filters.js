// A row of fields whose values are the address's parameters.

import { h } from "./dom.js";
import { address, go, here } from "./route.js";

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {string} [hint] A text field's placeholder, or what a choice means while it is unset.
 * @property {string[]} [choices]
 * @property {string} [type]
 * @property {boolean} [wide]
 */

/** @param {Field} field @param {string | undefined} value */
function control({ name, hint, choices, type = "search" }, value) {
  if (!choices) {
    const plain = { autocomplete: "off", spellcheck: "false" };
    return h("input", { name, type, value, placeholder: hint, "data-keep": name, ...plain });
  }
  const offered = value && !choices.includes(value) ? [...choices, value] : choices;
  return h("select", { name, "data-keep": name },
    h("option", { value: "" }, hint ?? "any"),
    offered.map((choice) => h("option", { value: choice, selected: choice === value }, choice)));
}

/** Applying them starts again from the first page. @param {Field[]} fields */
export function filters(fields) {
  const { section, id, params } = here();
  function apply() {
    const set = [...new FormData(form)].map(([name, value]) => [name, String(value).trim() || undefined]);
    go(address(section, id, Object.fromEntries(set)));
  }
  const form = h("form", {
    class: "filters",
    role: "search",
    onsubmit(event) {
      event.preventDefault();
      apply();
    },
    onchange: (event) => event.target instanceof HTMLSelectElement && apply(),
  });
  form.append(...fields.map((field) =>
    h("label", { class: field.wide && "wide" }, h("span", {}, field.label), control(field, params[field.name]))));
  form.append(h("button", { "data-keep": "apply" }, "Apply"));
  if (fields.some(({ name }) => params[name])) form.append(h("a", { href: address(section, id) }, "Clear"));
  return form;
}
