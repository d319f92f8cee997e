// Following the log. `EventSource` cannot send a token, so this reads server-sent events through fetch.

import { send } from "./api.js";
import { leaving, pause } from "./route.js";

/**
 * The JSON of each unnamed event. A named one reports a failure, and is the last.
 * @param {Response} response
 */
async function* messages(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) {
      if (/^event: ?error/.test(line)) return;
      if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
    }
  }
}

/**
 * Hands over each record after a position, once and in order, until the page is left. It reconnects by
 * itself. A hidden tab lets go of its connection, since a browser has only six to a server.
 * @param {Query} filter @param {number} after
 * @param {(record: LogRecord) => void} onRecord @param {(isConnected: boolean) => void} onState
 */
export async function follow(filter, after, onRecord, onState) {
  const page = leaving();
  for (let delay = 500; !page.aborted; await pause(delay)) {
    if (document.hidden) continue;
    const connection = new AbortController();
    const signal = AbortSignal.any([page, connection.signal]);
    document.addEventListener("visibilitychange", () => connection.abort(), { signal });
    delay = Math.min(delay * 2, 5000);
    try {
      const response = await send("events", { ...filter, from: after + 1 }, { signal });
      onState(true);
      delay = 500;
      for await (const record of messages(response)) {
        if (typeof record.position !== "number") break;
        after = record.position;
        onRecord(record);
      }
    } catch {
      // However it ended, the next connection goes on from `after`.
    }
    connection.abort();
    onState(false);
  }
}
