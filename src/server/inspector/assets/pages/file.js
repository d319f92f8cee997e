// The frames of one file or folder, newest first.

import { get } from "../api.js";
import { difference } from "../diff.js";
import { h } from "../dom.js";
import { brief, number } from "../format.js";
import { load } from "../load.js";
import { badge, empty, folded, heading, muted, notice, padded, paged, panel, stored, time } from "../parts.js";
import { servedIn } from "../receipt-list.js";
import { address } from "../route.js";

const MOST = 200;

/** @param {Frame} frame @param {Frame[]} older */
function framePanel(frame, older) {
  const before = older.find(({ frame_type }) => frame_type === frame.frame_type);
  const more = (/** @type {string} */ label, /** @type {() => Child} */ make) => h("div", { class: "more" }, folded(label, make));
  return panel(brief(frame.frame_type, 60), [
    padded(stored(frame.content, "code")),
    before && more("Differences from the frame before", () => padded(difference(before.content, frame.content))),
    more("Receipts that served it", () => servedIn(frame.frame_id)),
  ], [
    muted(`by ${frame.writer}`, frame.model && ` with ${frame.model}`, ", ", time(frame.created_at),
      frame.renamed_from && `, as ${frame.renamed_from}`),
    frame.input_cut && badge("input cut", "warn"),
    frame.output_cut && badge("output cut", "warn"),
    badge(frame.state),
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
      frames.slice(start, end).map((frame, index) => framePanel(frame, frames.slice(start + index + 1)))),
  ];
}

/** @param {string} path */
export function filePage(path) {
  const timeline = h("a", { href: address("timeline", "", { subject: path }) }, "In the timeline");
  return [heading(path, timeline, "files"), load(() => body(path))];
}
