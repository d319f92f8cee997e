// The calls to models, and what they add up to.

import { get } from "../api.js";
import { bar } from "../bars.js";
import { callTable } from "../call.js";
import { chart } from "../chart.js";
import { h } from "../dom.js";
import { filters } from "../filters.js";
import { brief, count, money, number, percent } from "../format.js";
import { load } from "../load.js";
import { empty, figures, footer, heading, muted, padded, panel, step, table } from "../parts.js";
import { amended, here } from "../route.js";

const STATUSES = ["completed", "failed", "cancelled", "broken", "refused", "running", "interrupted"];
const DAYS = 30;
const DAY_MS = 86_400_000;

function chosen() {
  const { session, model, from, to } = here().params;
  return { session, model, from, to };
}

/** @param {Usage} [usage] */
function shares({ input_tokens, cached_tokens, output_tokens } = { input_tokens: 0, cached_tokens: 0, output_tokens: 0 }) {
  return [
    { name: "Cached input", value: cached_tokens, colour: "reused" },
    { name: "New input", value: Math.max(0, input_tokens - cached_tokens), colour: "new" },
    { name: "Output", value: output_tokens, colour: "output" },
  ];
}

/** The latest days with calls, and those between them. @param {UsageGroup[]} days Newest first. */
function dayChart(days) {
  const [last, first] = [days[0], days[days.length - 1]].map(({ key }) => Date.parse(key ?? ""));
  const length = Math.min(DAYS, (last - first) / DAY_MS + 1);
  const dates = Array.from({ length }, (_, index) => new Date(last - (length - 1 - index) * DAY_MS).toISOString().slice(0, 10));
  return chart("Tokens per day", dates.map((date) => {
    const day = days.find(({ key }) => key === date);
    const told = day
      ? `${count(day.calls, "call")}, ${count(day.input_tokens + day.output_tokens, "token")}, cost ${money(day.cost)}`
      : "no calls";
    const href = amended({ from: date, to: date, cursor: undefined });
    return { label: date.slice(5), told: `${date}: ${told}`, href, parts: shares(day) };
  }), { isHalf: true });
}

/** @param {UsageGroup[]} models */
function modelTable(models) {
  return table(["Model*", "Calls>", "Tokens>", "", "Cost>"], models.map((it) => [
    it.key === null ? muted("unnamed") : h("a", { href: amended({ model: it.key, cursor: undefined }) }, brief(it.key, 40)),
    number(it.calls),
    number(it.input_tokens + it.output_tokens),
    h("div", { class: "gauge" }, bar(shares(it))),
    money(it.cost),
  ]));
}

async function totals() {
  /** @type {UsageReport} */
  const all = await get("usage", { ...chosen(), by: ["day", "model"] });
  const by = (/** @type {string} */ grouping) => all.groups.filter((group) => group.by === grouping);
  return all.calls > 0 && [
    figures([
      ["Calls", number(all.calls), all.calls_without_usage > 0 && `${number(all.calls_without_usage)} without usage`],
      ["Input tokens", number(all.input_tokens), `${percent(all.cached_tokens, all.input_tokens)} cached`],
      ["Output tokens", number(all.output_tokens)],
      ["Cost", money(all.cost), all.calls_without_price > 0 && `${count(all.calls_without_price, "call")} without a price`],
    ]),
    h("div", { class: "halves" },
      panel("Tokens per day", padded(dayChart(by("day"))), muted("UTC")),
      panel("Models", modelTable(by("model")))),
  ];
}

async function list() {
  const { status, cursor } = here().params;
  /** @type {CallPage} */
  const { calls, next_cursor } = await get("calls", { ...chosen(), status, cursor, limit: 50 });
  if (calls.length === 0) {
    return status || Object.values(chosen()).some(Boolean)
      ? empty("No call passes these filters")
      : empty("No calls in this project", "Point an agent's base URL at `/gateway/PROVIDER`, or use `annal call record`.");
  }
  return [
    callTable(calls),
    footer(count(calls.length, "call"),
      cursor && step("Newest", amended({ cursor: undefined })),
      next_cursor && step("Older", amended({ cursor: next_cursor }))),
  ];
}

export function callsPage() {
  return [
    heading("Calls", "What models were sent, what they answered, and what that cost."),
    filters([
      { name: "session", label: "Session", hint: "A session's id", wide: true },
      { name: "model", label: "Model", wide: true },
      { name: "status", label: "Status", choices: STATUSES },
      { name: "from", label: "Since (UTC)", type: "date" },
      { name: "to", label: "Until (UTC)", type: "date" },
    ]),
    // The sums cannot be narrowed to a status.
    !here().params.status && load(totals),
    panel("Newest first", load(list)),
  ];
}
