// Light or dark: the system's choice, unless the user has made another.

import { button } from "./parts.js";

const KEY = "annal.theme";
const THEMES = ["system", "light", "dark"];

const chosen = () => localStorage.getItem(KEY) ?? THEMES[0];

export function applyTheme() {
  document.documentElement.dataset.theme = chosen();
}

export function themeButton() {
  const control = button(`Theme: ${chosen()}`, () => {
    localStorage.setItem(KEY, THEMES[(THEMES.indexOf(chosen()) + 1) % THEMES.length]);
    control.textContent = `Theme: ${chosen()}`;
    applyTheme();
  });
  return control;
}
