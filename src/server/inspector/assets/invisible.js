// Characters that a model reads and a person cannot see, or that reorder what follows them.

const INVISIBLE = String.raw`[[\p{Default_Ignorable_Code_Point}\p{Cc}\u2028\u2029\uFFF9-\uFFFB]--[\t\n]]`;
const JOINING = String.raw`[[\p{L}\p{M}]--[\p{Script=Latin}\p{Script=Common}\p{Default_Ignorable_Code_Point}]]`;
/** Where they are part of ordinary writing: a line's end, an emoji, or a word of a script that joins its letters. */
const ORDINARY = String.raw`\r\n|\p{RGI_Emoji}|${JOINING}[\u200C\u200D](?=${JOINING})`;

const ANY = new RegExp(INVISIBLE, "v");
const ALL = new RegExp(`(${INVISIBLE}+)`, "gv");
const UNUSUAL = new RegExp(`${ORDINARY}|(${INVISIBLE}+)`, "gv");

/** Each tag character stands for one of ASCII, so a run of them is a hidden text. */
const TAGS = 0xe0000;

/** @param {string} run */
function nameOf(run) {
  return run.replace(/([\u{E0020}-\u{E007E}]+)|./gsu, (char, /** @type {string | undefined} */ tags) => (tags
    ? `⟨tags: ${[...tags].map((tag) => String.fromCodePoint(Number(tag.codePointAt(0)) - TAGS)).join("")}⟩`
    : `⟨U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`));
}

/**
 * Splits a text into what can be shown as it is, and names for the rest.
 * @param {string} text @param {boolean} isExact Names even those that are part of ordinary writing.
 */
export function spellOut(text, isExact) {
  /** @type {(string | {name: string})[]} */
  const pieces = [];
  let end = 0;
  for (const { 1: run, index } of ANY.test(text) ? text.matchAll(isExact ? ALL : UNUSUAL) : []) {
    if (!run) continue;
    pieces.push(text.slice(end, index), { name: nameOf(run) });
    end = index + run.length;
  }
  return [...pieces, text.slice(end)];
}
