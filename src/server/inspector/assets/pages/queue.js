// The jobs that generate frames and summaries, and that learn from sessions.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { filters } from "../filters.js";
import { brief, number, sum } from "../format.js";
import { load } from "../load.js";
import {
  badge, empty, figures, fileLink, footer, heading, muted, notice, panel, prose, stored, table, time, whose,
} from "../parts.js";
import { keepFresh } from "../refresh.js";
import { address, here } from "../route.js";
import { ofUser } from "../token.js";

const STATES = ["queued", "running", "failed", "done", "cancelled", "dropped"];
const MOST = 200;

/** @param {string} error */
const errorText = (error) => h("div", { class: "muted" }, stored(error, "prose", 600));

/** @param {Job} job */
function task({ kind, path, session, user_id }) {
  if (kind === "frame") return path && fileLink(path);
  const source = session !== null && h("a", { href: address("sessions", session, ofUser(user_id)) }, brief(session, 60));
  return [kind === "lesson" ? "Learning from " : "A summary of ", source || "an erased session"];
}

/** @param {Job} job */
function cells(job) {
  const { id, user_id } = job;
  return [
    h("a", { href: address("timeline", "", { subject: id }), "data-job": id }, h("code", {}, id)),
    badge(job.state),
    [
      task(job),
      user_id && [" ", whose(user_id)],
      job.error && errorText(job.error),
      job.retry_at && h("div", { class: "muted" }, "Next attempt at ", time(job.retry_at)),
    ],
    [job.writer, job.provider !== job.writer && muted(` on ${job.provider}`)],
    job.priority,
    String(job.attempts),
    time(job.created_at),
  ];
}

/** @param {JobPage} page */
function standing({ counts, paused, worker_running }) {
  return [
    figures(STATES.map((state) => [state[0].toUpperCase() + state.slice(1), number(counts[state] ?? 0)])),
    paused.map(({ provider, error }) => notice("bad",
      h("b", {}, `Provider ${provider} is paused. `), prose("Mend the cause, and run `annal queue retry`."),
      errorText(error))),
    counts.queued > 0 && !worker_running
      && notice("warn", prose("No worker is running. Start one with `annal queue run`, or serve with `--run-queue`.")),
  ];
}

/** @param {JobPage} page @param {string | undefined} state */
function jobTable({ jobs, counts, worker_running }, state) {
  const total = state ? counts[state] : sum(Object.values(counts));
  return panel("Newest first", jobs.length
    ? [
      table(["Job", "State", "For*", "Writer", "Priority", "Attempts>", "Queued>"], jobs.map(cells)),
      footer(`${number(jobs.length)} of ${number(total)}`,
        total > MOST && h("a", { href: address("timeline", "", { kind: "job" }) }, "Older jobs are in the timeline")),
    ]
    : empty(state ? `No job is ${state}` : "No jobs in this project", "`annal context generate --path . --async` queues some."),
  worker_running && badge("a worker is running", "good"));
}

export function queuePage() {
  const { state } = here().params;
  const [warning, top, list] = [h("div"), h("div"), h("div")];
  let drawn = "";
  async function refresh() {
    /** @type {JobPage} */
    const page = await get("jobs", { states: state, limit: MOST });
    if (drawn === JSON.stringify(page)) return list;
    drawn = JSON.stringify(page);
    const focused = document.activeElement?.closest("tr")?.querySelector("[data-job]")?.getAttribute("data-job");
    fill(top, standing(page));
    fill(list, jobTable(page, state));
    const twin = focused && list.querySelector(`[data-job="${CSS.escape(focused)}"]`);
    if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
    return list;
  }
  return [
    heading("Queue", "What annal asks of models in the background: notes on files, summaries, and learning from sessions."),
    warning,
    top,
    filters([{ name: "state", label: "State", choices: STATES }]),
    load(() => refresh().then((shown) => {
      fill(warning, keepFresh(2000, refresh));
      return shown;
    })),
  ];
}
