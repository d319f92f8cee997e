// The contexts that were served.

import { get } from "../api.js";
import { filters } from "../filters.js";
import { count } from "../format.js";
import { load } from "../load.js";
import { empty, footer, heading, panel, step } from "../parts.js";
import { receiptTable } from "../receipt-list.js";
import { amended, here } from "../route.js";

async function list() {
  const { receipt, session, served, cursor } = here().params;
  /** @type {ReceiptPage} */
  const { receipts, next_cursor } = await get("receipts", { id_suffix: receipt, session, served, cursor, limit: 50 });
  if (receipts.length === 0) {
    return receipt || session || served
      ? empty("No receipt passes these filters")
      : empty("No receipts in this project", "Each `annal context build` logs one.");
  }
  return [
    receiptTable(receipts),
    footer(count(receipts.length, "receipt"),
      cursor && step("Newest", amended({ cursor: undefined })),
      next_cursor && step("Older", amended({ cursor: next_cursor }))),
  ];
}

export function receiptsPage() {
  return [
    heading("Receipts", "Each context that was built: what a model saw, and why."),
    filters([
      { name: "receipt", label: "Receipt", hint: "An id, or its end", wide: true },
      { name: "session", label: "Session", hint: "A session's id", wide: true },
      { name: "served", label: "Served", hint: "The id of a memory, a frame or an excerpt", wide: true },
    ]),
    panel("Newest first", load(list)),
  ];
}
