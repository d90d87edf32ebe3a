// Server-sent events through fetch: EventSource cannot send the tenant's header.

import { ApiError, send } from "./api.js";

const RETRY_MILLISECONDS = 1000;

/**
 * Yields {name, data}, and reconnects after `place.id` until the caller stops or the API refuses.
 * A lost connection is told as an event named "offline", and its return as "online".
 */
export async function* follow(url, signal, place = {}) {
  while (true) {
    try {
      const headers = place.id ? { "Last-Event-ID": place.id } : {};
      const response = await send("GET", url, { headers, signal });
      yield { name: "online" };
      for await (const { id, event, data } of blocks(response.body)) {
        if (id) place.id = id;
        if (event === "error") throw new ApiError(400, JSON.parse(data).error);
        if (data) yield { name: event, data: JSON.parse(data) };
      }
    } catch (error) {
      const refused = error instanceof ApiError && error.status >= 400 && error.status < 429;
      if (refused || signal.aborted) throw error;
      yield { name: "offline" };
    }
    await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
  }
}

async function* blocks(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  try {
    for (let read; !(read = await reader.read()).done;) {
      const whole = (rest + read.value).split("\n\n");
      rest = whole.pop();
      for (const block of whole) {
        const fields = block.split("\n").map((line) => line.match(/^(\w*):? ?(.*)$/s).slice(1));
        yield Object.fromEntries(fields);
      }
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}
