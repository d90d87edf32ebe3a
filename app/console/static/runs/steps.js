// What a model said and what its tools did. All of it is text from outside.

import { replacement } from "../lib/diff.js";
import { exact, h } from "../lib/dom.js";
import { asText, count } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { dlpLabels } from "../lib/labels.js";
import { badge, notice } from "../lib/ui.js";

const STATUSES = {
  queued: ["Queued", "plain"],
  running: ["Running", "info.live"],
  approved: ["Approved", "info"],
  awaiting_approval: ["Needs approval", "warn"],
  completed: ["Completed", "good"],
  failed: ["Failed", "bad"],
  rejected: ["Rejected", "bad"],
  cancelled: ["Cancelled", "plain"],
  timeout: ["Timed out", "bad"],
  out_of_memory: ["Out of memory", "bad"],
  unknown: ["Outcome unknown", "warn"],
};
// The arguments that say most about a call, best first.
const LEADING = ["command", "code", "path", "pattern", "text", "input"];
const SYMBOLS = {
  __proto__: null, // The model chooses the name.
  shell_exec: "terminal",
  code_exec: "terminal",
  file_read: "file",
  file_write: "edit",
  file_edit: "edit",
  file_delete: "trash",
  find_files: "search",
  grep_search: "search",
};

export const statusBadge = (status) => badge(...(STATUSES[status] ?? [status]));

const block = (name, content) => h(".value", h("h3", name), h("pre", content));
const rank = ([name]) => (LEADING.includes(name) ? LEADING.indexOf(name) : LEADING.length);
const entries = (given) =>
  (given?.constructor === Object ? Object.entries(given) : [["arguments", given ?? ""]]).sort(
    (a, b) => rank(a) - rank(b),
  );

/** Every argument in full: `env` or `stdin` can change what a command does. */
export const argumentsOf = (call) =>
  entries(call.arguments).map(([name, value]) => {
    const text = asText(value);
    const lines = text.split("\n").length;
    return block([exact(name), lines > 1 && `, ${count(lines, "line")}`], exact(text));
  });

export const said = (symbol, text) => h("li.step", h(".emblem", icon(symbol)), h("p.prose", text));

export function stepView(step) {
  if (step.type === "model") {
    const view = said("agent", [
      step.content,
      step.truncated && h("small", "The model was cut off here."),
    ]);
    return Object.assign(view, { hidden: !step.content && !step.truncated });
  }
  const { sensitivity, ...result } = step.result ?? {};
  const edited = step.name === "file_edit" && step.status === "completed";
  const [[, leading] = ["", ""], ...others] = entries(step.arguments);
  const gist = asText(leading);
  const saidInFull = !others.length && gist.length < 60 && !gist.includes("\n");
  const summary = h(
    "summary",
    icon("chevron"),
    h("b.clip", step.name),
    h("code.clip.spread", exact(gist.slice(0, 200))),
    dlpLabels(sensitivity),
    outcome(step),
  );
  const details = edited
    ? replacement(step.arguments.old_text, step.arguments.new_text)
    : h(
        ".values",
        !saidInFull && argumentsOf(step),
        step.result && output(result),
        step.error && notice("bad", step.error.message),
      );
  const open = edited || "exit_code" in result || "error" in step;
  const emblem = h(".emblem.plain", icon(SYMBOLS[step.name] ?? "settings"));
  return h("li.step", emblem, h("details.card.change", { open }, summary, details));
}

/** A call can complete while its command fails. */
function outcome({ status, result }) {
  if (result?.status === "exited" && result.exit_code)
    return badge(`Exit ${result.exit_code}`, "bad");
  return statusBadge(
    ["timeout", "out_of_memory"].includes(result?.status) ? result.status : status,
  );
}

function output(result) {
  if (!("stdout" in result)) return block("result", asText(result.content ?? result));
  const streams = ["stdout", "stderr"].filter((name) => result[name]);
  if (!streams.length) return h("small", "No output.");
  return streams.map((name) =>
    block(result[`${name}_truncated`] ? `${name}, with its middle left out` : name, result[name]),
  );
}
