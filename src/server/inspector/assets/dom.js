// The one way to make elements. A string only ever becomes a text node or an attribute's value.

import { spellOut } from "./invisible.js";

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** @param {Child} child @returns {(Node | string)[]} */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  return child ? [child] : [];
}

/** A text with its invisible characters spelled out. @param {string} text @param {boolean} [isExact] */
export function visible(text, isExact = false) {
  return spellOut(text, isExact)
    .map((piece) => (typeof piece === "string" ? piece : h("span", { class: "invisible" }, piece.name)));
}

/** Adds to an element's children. @param {Element} element @param {Child[]} children */
export function append(element, ...children) {
  const takesOnlyText = element instanceof SVGElement || element instanceof HTMLOptionElement;
  for (const child of flatten(children)) {
    for (const piece of typeof child === "string" ? visible(child) : [child]) {
      element.append(takesOnlyText && piece instanceof HTMLElement ? (piece.textContent ?? "") : piece);
    }
  }
}

/** Replaces an element's children. @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren();
  append(element, children);
}

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Child[]} children */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value || value === 0 || value === "") element.setAttribute(name, String(value));
  }
  append(element, children);
  return element;
}

/**
 * An HTML element. A function among the attributes is a listener: `onclick`.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes} [attributes] @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * An SVG element.
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag @param {Attributes} [attributes] @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}
