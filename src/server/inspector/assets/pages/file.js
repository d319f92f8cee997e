// The frames of one file or folder, newest first.

import { get, presentProject } from "../api.js";
import { difference } from "../diff.js";
import { brief, number } from "../format.js";
import { load } from "../load.js";
import { paged } from "../pager.js";
import { badge, empty, heading, more, muted, notice, padded, panel, stored, time, timelineLink } from "../parts.js";
import { servedIn } from "../receipt-list.js";
import { closedWorkspace, isOwnWorkspace, otherWorkspace } from "../workspace.js";

const MOST = 200;

/** @param {Frame} frame @param {Frame[]} older */
function framePanel(frame, older) {
  const before = older.find(({ frame_type }) => frame_type === frame.frame_type);
  return panel(brief(frame.frame_type, 60), [
    padded(stored(frame.content, "code")),
    before && more("Differences from the frame before", () => padded(difference(before.content, frame.content))),
    more("Receipts that served it", () => servedIn(frame.frame_id)),
  ], [
    muted(`by ${frame.writer}`, frame.model && ` with ${frame.model}`, ", ", time(frame.created_at),
      frame.renamed_from && `, as ${frame.renamed_from}`),
    frame.input_cut && badge("input cut", "warn"),
    frame.output_cut && badge("output cut", "warn"),
    isOwnWorkspace() && badge(frame.state),
  ]);
}

/** @param {string} path */
async function body(path) {
  /** @type {NodeFrames} */
  const { frames, total } = await get("frames/history", { path, max_frames: MOST });
  if (total === 0) return empty("It has no frames", "`annal context generate --path PATH` writes one.");
  return [
    total > MOST && notice("warn", `These are the newest ${MOST} of ${number(total)} frames.`),
    paged(frames.length, 10, (start, end) =>
      frames.slice(start, end).map((frame, index) => framePanel(frame, frames.slice(start + index + 1))), { name: "frames" }),
  ];
}

/** @param {string} path */
export function filePage(path) {
  const title = heading(path, timelineLink(path, presentProject()), "files");
  return [title, closedWorkspace() || [otherWorkspace(), load(() => body(path))]];
}
