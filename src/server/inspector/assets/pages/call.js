// One call to a model: what it was sent, and what it answered.

import { modelOf, noRequest, readCall, replyText } from "../call.js";
import { append, h } from "../dom.js";
import { brief, duration, money, number, percent, shortId } from "../format.js";
import { load } from "../load.js";
import { badge, columns, empty, facts, figures, heading, more, padded, panel, stored, time, whose } from "../parts.js";
import { promptPanel } from "../prompt.js";
import { address } from "../route.js";
import { ofUser } from "../token.js";

/** @param {unknown} value */
const json = (value) => stored(JSON.stringify(value, null, 2), "code", 1500);

/** @param {Call} call */
function headline({ usage, cache_write_tokens, cost, latency_ms, first_byte_ms }) {
  const written = cache_write_tokens > 0 ? `, ${number(cache_write_tokens)} written to the cache` : "";
  return figures([
    ["Input tokens", usage ? number(usage.input_tokens) : "–",
      usage ? `${percent(usage.cached_tokens, usage.input_tokens)} cached${written}` : "no usage"],
    ["Output tokens", usage ? number(usage.output_tokens) : "–"],
    ["Cost", money(cost), usage && cost === null && "no price for this model"],
    ["Took", latency_ms === null ? "–" : duration(latency_ms),
      first_byte_ms !== null && `first byte after ${duration(first_byte_ms)}`],
  ]);
}

/** @param {string} id @param {HTMLElement} lead */
async function body(id, lead) {
  const { call, prompt } = await readCall(id);
  const { session, receipt, user_id, parameters } = call;
  append(lead, modelOf(call), call.provider && ` on ${call.provider}`, ", ", time(call.time), " ", whose(user_id));
  return [
    headline(call),
    columns(prompt ? promptPanel("Request", `call-${shortId(id)}`, prompt) : panel("Request", empty(noRequest(call))), [
      panel("Reply", [padded(replyText(call)), call.reply !== null && more("As JSON", () => padded(json(call.reply)))],
        badge(call.status)),
      panel("Call", padded(facts([
        ["Session", session !== null && h("a", { href: address("sessions", session, ofUser(user_id)) }, brief(session, 60))],
        ["Receipt", receipt && h("a", { href: address("receipts", receipt, ofUser(user_id)) }, h("code", {}, shortId(receipt)))],
        ["Context", call.budget === null ? "As the client sent it" : `Built within ${number(call.budget)} tokens`],
        ["Form", call.streamed ? `${call.form}, streamed` : call.form],
        ["HTTP status", call.http_status?.toString()],
        ["Parameters", parameters !== null && json(parameters)],
        ["Id", h("code", {}, id)],
      ]))),
    ]),
  ];
}

/** @param {string} id */
export function callPage(id) {
  const lead = h("span");
  return [heading("Call", lead, "calls"), load(() => body(id, lead))];
}
