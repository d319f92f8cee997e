// The workspace's files, and how their frames stand to what is on disk.

import { get, inProject, send } from "../api.js";
import { bar, legend } from "../bars.js";
import { h } from "../dom.js";
import { filters } from "../filters.js";
import { brief, count, number } from "../format.js";
import { load, onRequest } from "../load.js";
import { paged } from "../pager.js";
import { badge, empty, footer, heading, muted, notice, padded, panel, prose, step, table, time } from "../parts.js";
import { address, amended, here } from "../route.js";
import { closedWorkspace, isOwnWorkspace, otherWorkspace } from "../workspace.js";

/** Best first. */
const STATES = ["fresh", "stale", "missing"];
const PAGE = 100;
/** The server does not filter by state. A list that is still short after this long is shown as it is. */
const PATIENCE_MS = 500;

/** @param {string} title @param {Coverage} coverage */
function coverageBar(title, { fresh, stale, none }) {
  const shares = [
    { name: "Fresh", value: fresh, colour: "fresh" },
    { name: "Stale", value: stale, colour: "stale" },
    { name: "No frame", value: none, colour: "unused" },
  ];
  return panel(title, padded(bar(shares), legend(shares)));
}

async function coverage() {
  /** @type {TreeStatus} */
  const status = await get("workspace");
  const { changed, excluded, warnings } = status;
  return [
    status.scanned_root === null
      ? notice("warn", prose("This workspace has not been scanned. Run `annal scan`."))
      : changed > 0 && notice("warn", prose(`${count(changed, "file")} changed since the last \`annal scan\`.`)),
    warnings.slice(0, 5).map((warning) => notice("warn", warning)),
    h("div", { class: "halves" },
      coverageBar(excluded ? `Text files (${number(excluded)} binary or secret not counted)` : "Text files", status.coverage),
      coverageBar("Folders", status.folder_coverage)),
  ];
}

/** For each path, the best frame of each type, as a context chooses them. A page never splits a path. @param {Frame[]} frames */
function servedFrames(frames) {
  /** @type {Map<string, Frame>} */
  const best = new Map();
  for (const frame of frames) {
    const key = JSON.stringify([frame.path, frame.frame_type]);
    const other = best.get(key);
    const rank = other ? STATES.indexOf(frame.state) - STATES.indexOf(other.state) : -1;
    const isNewer = other && new Date(frame.created_at) > new Date(other.created_at);
    if (rank < 0 || (rank === 0 && isNewer)) best.set(key, frame);
  }
  return [...best.values()];
}

/** @param {string} path */
const pathLink = (path, suffix = "") => h("a", { href: address("files", path) }, h("code", {}, brief(path, 80) + suffix));

async function list() {
  const { under, writer, cursor } = here().params;
  const state = isOwnWorkspace() ? here().params.state : undefined;
  const found = [];
  /** @type {string | null | undefined} */
  let next = cursor;
  const deadline = performance.now() + PATIENCE_MS;
  while (next !== null && found.length < PAGE / 2 && performance.now() < deadline) {
    /** @type {FramePage} */
    const page = await get("frames", { under, writer, cursor: next, heads_only: true, limit: PAGE });
    found.push(...servedFrames(page.frames).filter((frame) => !state || frame.state === state));
    next = page.next_cursor;
  }
  found.sort((a, b) => Number(a.path > b.path) - Number(a.path < b.path));
  const rows = found.map((frame) => [
    pathLink(frame.path, frame.node_kind === "folder" ? "/" : ""),
    isOwnWorkspace() ? badge(frame.state) : muted("–"),
    muted(brief(frame.content, 90)),
    brief(frame.writer, 30),
    time(frame.created_at),
  ]);
  const none = under || writer || state
    ? empty(next ? "Nothing among these paths" : "No frame passes these filters")
    : empty("No frames yet", "`annal context generate --path .` writes a note on each file and folder.");
  return [
    rows.length ? table(["Path", "State", "Frame*", "Writer", "Written>"], rows) : none,
    (cursor || next) && footer(count(rows.length, "frame"),
      cursor && step("First", amended({ cursor: undefined })),
      next && step("Next", amended({ cursor: next }))),
  ];
}

async function lacking() {
  const { under = ".", writer } = here().params;
  const reply = await send("frames/generate", inProject(), { body: { path: under, writer, dry_run: true } });
  /** @type {Plan} */
  const { plan: calls } = await reply.json();
  if (calls.length === 0) return empty("Everything scanned has a frame from this writer");
  return paged(calls.length, 50, (start, end) => table(["Path*", "Input tokens>"],
    calls.slice(start, end).map((call) => [pathLink(call.path), number(call.tokens)])));
}

export function filesPage() {
  const title = heading("Files",
    "A frame is a note on a file. It is stale once the file changes, and missing once the file is gone.");
  const closed = closedWorkspace();
  if (closed) return [title, closed];
  const isOwn = isOwnWorkspace();
  return [
    title,
    isOwn ? load(coverage, "Comparing with the disk…") : otherWorkspace(),
    filters([
      { name: "under", label: "Under", hint: "A folder, such as src", wide: true },
      ...(isOwn ? [{ name: "state", label: "State", choices: STATES }] : []),
      { name: "writer", label: "Writer" },
    ]),
    panel("Paths with frames", load(list)),
    isOwn && panel("Still to generate",
      onRequest("A dry run lists the paths that lack a frame from the writer. It calls no model.", "List them", lacking)),
  ];
}
