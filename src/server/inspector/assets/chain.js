// The head of the hash chain, and its verification, which reads the whole store and so waits to be asked.

import { getGlobal } from "./api.js";
import { fill, h } from "./dom.js";
import { count, number } from "./format.js";
import { load } from "./load.js";
import { badge, hash, muted, notice, recordLink, time } from "./parts.js";
import { keepFresh } from "./refresh.js";
import { grant } from "./token.js";

/** This tab's latest verification. @type {{result: Verification, against: string, when: string} | undefined} */
let latest;
/** The saved head, as typed. It outlasts the page, which a filter draws again. */
let typed = "";

/** @param {Head} [head] */
function verdict(head) {
  if (!latest) return badge("not verified yet");
  const { result, when } = latest;
  if (!result.ok) return badge("damaged", "bad");
  const newer = head ? head.position - result.position : 0;
  return [
    badge(`verified to #${result.position}`, "good"),
    muted("at ", time(when), newer > 0 && `, ${count(newer, "record")} since`,
      result.erased > 0 && `, ${count(result.erased, "payload")} erased on record`),
  ];
}

function finding() {
  if (!latest) return null;
  const { result: { ok, damage, position, hash: head }, against } = latest;
  if (damage) return notice("bad", damage.position !== null && ["Record ", recordLink(damage.position), ": "], damage.reason);
  const saved = Number.parseInt(against, 10);
  return ok && notice("good",
    against
      ? [h("b", {}, "The saved head matches. "), "Nothing up to record ", recordLink(saved), " was cut or rewritten."]
      : "The chain holds. Only a head that you saved elsewhere can show that the log was not cut or rewritten.",
    h("div", {}, "The head to save: ", h("code", { class: "whole" }, `${position}:${head}`)));
}

export function chainState() {
  const [state, outcome] = [h("div", { class: "state" }), h("div", { class: "outcome", role: "status" })];
  let drawn = "";
  async function refresh() {
    if (grant.bound_to) {
      return fill(state, muted("This token is bound to one project: it can verify the chain, but not follow it."), verdict());
    }
    /** @type {Head} */
    const head = await getGlobal("chain");
    // Drawing it again would drop a selection of the hash.
    if (drawn === head.hash + latest?.when) return;
    drawn = head.hash + latest?.when;
    fill(state, h("b", {}, number(head.position)), muted(head.position === 1 ? "record, head" : "records, head"),
      hash(`${head.position}:${head.hash}`), verdict(head));
  }
  /** @type {HTMLInputElement} */
  const saved = h("input", {
    value: typed,
    placeholder: "Saved POSITION:HASH, if any",
    "aria-label": "A saved head to verify against",
    title: "A head that you kept elsewhere also detects a log that was cut or rewritten",
    pattern: "\\s*(\\d+:[0-9a-fA-F]{64})?\\s*",
    oninput: () => (typed = saved.value),
  });
  async function verify() {
    const against = typed.trim().toLowerCase();
    const result = await getGlobal("chain/verification", { head: against || undefined });
    latest = { result, against, when: new Date().toISOString() };
    await refresh();
    return finding();
  }
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    if (!outcome.querySelector("[aria-busy]")) fill(outcome, load(verify, "Checking every record and payload…"));
  }
  fill(outcome, finding());
  return h("section", { class: "chain", "aria-label": "Chain" },
    load(() => refresh().then(() => state)),
    h("form", { onsubmit }, saved, h("button", {}, "Verify")),
    outcome,
    !grant.bound_to && keepFresh(1000, refresh));
}
