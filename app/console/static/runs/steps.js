// What a model said and what its tools did. All of it is text from outside.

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
  const ran = "exit_code" in result;
  const bad = ran && result.exit_code !== 0;
  const outcome = bad
    ? badge(
        result.status === "exited"
          ? `Exit ${result.exit_code}`
          : result.status.replaceAll("_", " "),
        "bad",
      )
    : statusBadge(step.status);
  const [[, leading] = ["", ""], ...others] = entries(step.arguments);
  const summary = asText(leading);
  const saidInFull = !others.length && summary.length < 60 && !summary.includes("\n");
  const card = h(
    "details.card.change",
    { open: ran || Boolean(step.error) },
    h(
      "summary",
      icon("chevron"),
      h("b.clip", step.name),
      h("code.clip.spread", exact(summary.slice(0, 200))),
      dlpLabels(sensitivity),
      outcome,
    ),
    h(
      ".values",
      !saidInFull && argumentsOf(step),
      ran ? output(result) : step.result && block("result", result.content ?? asText(result)),
      step.error && notice("bad", step.error.message),
    ),
  );
  return h("li.step", h(".emblem.plain", icon(SYMBOLS[step.name] ?? "settings")), card);
}

function output(result) {
  const streams = ["stdout", "stderr"].filter((name) => result[name]);
  if (!streams.length) return h("small", "No output.");
  return streams.map((name) =>
    block(result[`${name}_truncated`] ? `${name}, with its middle left out` : name, result[name]),
  );
}
