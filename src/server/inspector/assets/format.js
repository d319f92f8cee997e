// Numbers, times and names as text.

const whole = new Intl.NumberFormat("en");

/** @param {number} value */
export const number = (value) => whole.format(value);

/** @param {number} value @param {string} one @param {string} [many] */
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

/** @param {number} part @param {number} all */
export const percent = (part, all) => `${all ? Math.round((100 * part) / all) : 0}%`;

/** Prices have no currency, and one call can cost a tiny fraction. @param {number | null} value */
export function money(value) {
  if (value === null) return "–";
  const digits = value < 1 ? { maximumSignificantDigits: 3 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  return value.toLocaleString("en", digits);
}

/** @param {number} milliseconds */
export const duration = (milliseconds) =>
  (milliseconds < 1000 ? `${milliseconds} ms` : `${(milliseconds / 1000).toFixed(1)} s`);

/** The items of a typed list, such as `a, b,`. @param {string | undefined} text */
export const listed = (text) => text?.split(",").map((item) => item.trim()).filter(Boolean);

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** `low_confidence` as `low confidence`. @param {string} name */
export const words = (name) => name.replaceAll("_", " ");

/** The start of a text, on one line. @param {string} text @param {number} most */
export function brief(text, most) {
  const letters = [...text.slice(0, most * 4).replace(/\s+/g, " ").trim()];
  const isCut = letters.length > most || text.length > most * 4;
  return isCut ? `${letters.slice(0, most - 1).join("")}…` : letters.join("");
}

/** The end of a UUIDv7, whose start is a time that its neighbours share. @param {string} id */
export const shortId = (id) => id.slice(-8);

/** @param {string} text */
export const isShortId = (text) => /^[0-9a-f]{8}$/.test(text);

/** In the browser's time zone, and without the date if that is today. @param {string} time */
export function moment(time) {
  const date = new Date(time);
  const two = (/** @type {number} */ value) => String(value).padStart(2, "0");
  const clock = `${two(date.getHours())}:${two(date.getMinutes())}`;
  if (date.toDateString() === new Date().toDateString()) return `${clock}:${two(date.getSeconds())}`;
  return `${date.getFullYear()}-${two(date.getMonth() + 1)}-${two(date.getDate())} ${clock}`;
}
