// Calls to models: reading one, and showing them in a line or a table.

import { at, inProject, send } from "./api.js";
import { h } from "./dom.js";
import { brief, duration, money, number, percent } from "./format.js";
import { readable } from "./message.js";
import { badge, muted, stored, table, time, whose } from "./parts.js";
import { promptOf } from "./request.js";
import { address } from "./route.js";
import { within } from "./token.js";

/** @param {Call} call */
export const callAddress = ({ id, project_id, user_id }) => address("calls", id, within(project_id, user_id));

/** @param {Call} call */
export const modelOf = ({ model }) => brief(model ?? "unnamed model", 40);

/** A call, with the very text of its request if that can still be read. @param {string} id */
export async function readCall(id) {
  const text = await (await send(at`calls/${id}`, inProject())).text();
  /** @type {CallDetail} */
  const call = JSON.parse(text);
  return { call, prompt: call.request === null ? undefined : promptOf(text, call.request) };
}

/** Why a request is absent. @param {Call} call */
export const noRequest = ({ status }) => (status === "refused" ? "Nothing was sent." : "The request has been erased.");

/** What the model said, or what went wrong. @param {CallDetail} call */
export function replyText({ reply, error, status }) {
  const absent = status === "running" ? "It has not answered yet." : "There is no reply, or it has been erased.";
  return [
    reply !== null && stored(readable(reply) || JSON.stringify(reply)),
    error && h("div", { class: "failed" }, stored(error)),
    reply === null && !error && muted(absent),
  ];
}

/** @param {Call} call */
export function callLine(call) {
  const { status, usage, cost, latency_ms } = call;
  const tokens = usage
    && `${number(usage.input_tokens)} in, ${number(usage.cached_tokens)} cached, ${number(usage.output_tokens)} out`;
  const told = [tokens ?? "no usage", cost !== null && `cost ${money(cost)}`, latency_ms !== null && duration(latency_ms)];
  const state = status !== "completed" && [badge(status), " "];
  return [h("b", {}, modelOf(call)), " ", state, muted(told.filter(Boolean).join(" · "))];
}

/** @param {Call[]} calls */
export function callTable(calls) {
  return table(["Model", "Status", "Session*", "Input>", "Cached>", "Output>", "Cost>", "Took>", "Made>"], calls.map((call) => {
    const { session, project_id, user_id, usage, latency_ms } = call;
    return [
      h("a", { href: callAddress(call) }, modelOf(call)),
      [badge(call.status), call.erased && [" ", badge("erased")]],
      h("div", { class: "line" }, whose(user_id),
        session !== null && h("a", { href: address("sessions", session, within(project_id, user_id)) }, brief(session, 40))),
      ...(usage
        ? [number(usage.input_tokens), percent(usage.cached_tokens, usage.input_tokens), number(usage.output_tokens)]
        : ["–", "–", "–"]),
      money(call.cost),
      latency_ms === null ? "–" : duration(latency_ms),
      time(call.time),
    ];
  }));
}
