// Where the values of a JSON text are. Parsing and printing it again could change numbers and the order of keys.

/** @typedef {{key: string, start: number, end: number}} Span */

/** The index after the string that opens at `start`. @param {string} text @param {number} start */
function pastString(text, start) {
  let index = start + 1;
  while (index < text.length && text[index] !== '"') index += text[index] === "\\" ? 2 : 1;
  return index + 1;
}

/**
 * The members of the object, or the items of the array, that opens at `open`.
 * @param {string} text Valid JSON, with no white space between its tokens. @param {number} [open]
 */
export function spans(text, open = 0) {
  /** @type {Span[]} */
  const found = [];
  let [key, start, depth] = ["", open + 1, 0];
  for (let index = start; index < text.length && depth >= 0; index++) {
    const char = text[index];
    if (char === '"') index = pastString(text, index) - 1;
    else if (char === "{" || char === "[") depth++;
    else if (char === "}" || char === "]") depth--;
    if (depth === 0 && char === ":") [key, start] = [JSON.parse(text.slice(start, index)), index + 1];
    if (depth < 0 || (depth === 0 && char === ",")) {
      if (index > start) found.push({ key, start, end: index });
      start = index + 1;
    }
  }
  return found;
}
