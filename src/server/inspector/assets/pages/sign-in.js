// Asks for a token.

import { fill, h } from "../dom.js";
import { heading, notice, prose } from "../parts.js";
import { reload } from "../route.js";
import { brand } from "../sidebar.js";
import { keepToken, tokenIn } from "../token.js";

/** @param {boolean} wasRefused */
export function signInPage(wasRefused) {
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
    title: "A token has no spaces",
  });
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    const typed = input.value.trim();
    keepToken(tokenIn(typed) ?? typed);
    reload();
  }
  fill(document.body, h("main", { class: "alone" },
    brand(),
    heading("Sign in", prose("Open the link that `annal serve` printed, or paste it or its token here.")),
    wasRefused && h("div", { role: "alert" }, notice("bad",
      prose("The server does not know that token. Without `--token-file`, it makes a new one at each start."))),
    h("form", { onsubmit },
      h("label", {}, h("span", {}, "Token"), input),
      h("button", { class: "primary" }, "Sign in"))));
  input.focus();
}
