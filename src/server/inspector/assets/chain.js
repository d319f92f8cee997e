// The head of the hash chain, and its verification, which reads the whole store and so waits to be asked.

import { getGlobal } from "./api.js";
import { fill, h } from "./dom.js";
import { count, number } from "./format.js";
import { load } from "./load.js";
import { badge, hash, muted, notice, recordLink, time } from "./parts.js";
import { repeat } from "./route.js";
import { grant } from "./token.js";

/** This tab's latest verification. @type {{result: Verification, when: string} | undefined} */
let latest;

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

function damage() {
  const found = latest?.result.damage;
  return found && notice("bad",
    found.position !== null && ["Record ", recordLink(found.position), ": "], found.reason);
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
    fill(state, h("b", {}, `${number(head.position)}`), muted("records, head"), hash(head.hash), verdict(head));
  }
  const saved = h("input", {
    placeholder: "Saved POSITION:HASH, if any",
    "aria-label": "A saved head to verify against",
    title: "A head that you kept elsewhere also detects a log that was cut or rewritten",
    pattern: "\\d+:[0-9a-fA-F]{64}",
  });
  async function verify() {
    const result = await getGlobal("chain/verification", { head: saved.value || undefined });
    latest = { result, when: new Date().toISOString() };
    await refresh();
    return damage();
  }
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    if (!outcome.querySelector("[aria-busy]")) fill(outcome, load(verify, "Checking every record and payload…"));
  }
  fill(outcome, damage());
  if (!grant.bound_to) repeat(1000, refresh);
  return h("section", { class: "chain", "aria-label": "Chain" },
    load(() => refresh().then(() => state)),
    h("form", { onsubmit }, saved, h("button", {}, "Verify")),
    outcome);
}
