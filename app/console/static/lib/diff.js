// Unified diffs, coloured.

import { exact, fileName, h } from "./dom.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { dlpLabels } from "./labels.js";
import { badge, button } from "./ui.js";

// The browser lays out only the blocks in sight, and its own search still finds every line.
const BLOCK = 100;
const LINE_HEIGHT = 20;
const AT_ONCE = 10_000;
const KINDS = { "+": "added", "-": "removed", " ": "same" };
const STATUSES = {
  added: ["A", "good"],
  untracked: ["U", "good"],
  modified: ["M", "warn"],
  type_changed: ["T", "warn"],
  renamed: ["R", "info"],
  deleted: ["D", "bad"],
  conflicted: ["!", "bad"],
};
const WORTH_SAYING = /^(old mode|new mode|rename from|Binary files|Submodule)/;

export function statusMark(status) {
  const [letter, tone] = STATUSES[status];
  return h(`abbr.mark.${tone}`, { title: status.replace("_", " ") }, letter);
}

/** One file's diff as lines of {kind, text, before, after}. */
function parse(diff) {
  const lines = [];
  let before, after;
  for (const line of diff.split("\n")) {
    const hunk = line.match(/^@@ -(\d+)(?:,\d+)? \+(\d+)/);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    // A file that became a link has a second header.
    if (line.startsWith("diff ")) before = undefined;
    const kind = before !== undefined && KINDS[line[0]];
    if (kind) {
      const [text, crlf] = [line.slice(1).replace(/\r$/, ""), line.endsWith("\r")];
      lines.push({
        kind,
        text,
        crlf,
        before: kind === "added" ? "" : before++,
        after: kind === "removed" ? "" : after++,
      });
    } else if (before === undefined ? WORTH_SAYING.test(line) : line) {
      lines.push({ kind: "hunk", text: line, before: "", after: "" });
    }
  }
  return lines;
}

/** Where as many lines came as went, notes in each pair the `span` that differs. */
function pair(lines) {
  const kinds = lines.map(({ kind }) => kind[0]).join("");
  for (const { index, 1: went, 2: came = "" } of kinds.matchAll(/(r+)(a+)?/g)) {
    for (let i = 0; went.length === came.length && i < went.length; i++) {
      const two = [lines[index + i], lines[index + went.length + i]];
      const [a, b] = two.map(({ text }) => text.match(/[\p{L}\p{M}\p{N}_]+|./gsu) ?? []);
      const most = Math.min(a.length, b.length);
      let [head, tail] = [0, 0];
      while (head < most && a[head] === b[head]) head++;
      while (tail < most - head && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
      const [start, end] = [a.slice(0, head).join(""), a.slice(a.length - tail).join("")];
      if (!(start + end).trim()) continue;
      for (const line of two) line.span = [start.length, line.text.length - end.length];
    }
  }
}

function words({ text, span }) {
  if (!span) return exact(text);
  return [
    exact(text.slice(0, span[0])),
    h("mark", exact(text.slice(...span))),
    exact(text.slice(span[1])),
  ];
}

function body(lines) {
  pair(lines);
  // Where only the line ends differ, a change would otherwise look like none.
  const mixed =
    new Set(lines.filter(({ kind }) => kind !== "hunk").map(({ crlf }) => crlf)).size > 1;
  const render = (line) =>
    h(
      `.line.${line.kind}`,
      { "data-before": line.before, "data-after": line.after },
      h("span", words(line), mixed && line.crlf && h("span.unseen", "CR")),
    );
  const element = h(".diff");
  function extend(from) {
    const end = Math.min(from + AT_ONCE, lines.length);
    for (let start = from; start < end; start += BLOCK) {
      const block = h(".block", lines.slice(start, start + BLOCK).map(render));
      block.style.containIntrinsicHeight = `auto ${block.childElementCount * LINE_HEIGHT}px`;
      element.append(block);
    }
    if (end === lines.length) return;
    const more = h(
      ".more",
      button(`Show more of the ${count(lines.length - end, "line")} left`, () => {
        more.remove();
        extend(end);
      }),
    );
    element.append(more);
  }
  extend(0);
  return element;
}

/** One text giving way to another, at an unknown line. */
export function replacement(went, came) {
  const lines = (kind, text) => text.split("\n").map((line) => ({ kind, text: line }));
  const element = body([...lines("removed", went), ...lines("added", came)]);
  element.classList.add("unnumbered");
  return element;
}

/** A file's changes under its name. `note` says what the diff cannot. Drawn when first open. */
export function fileDiff({ path, status, diff, sensitivity, note, actions, open = true }) {
  const lines = parse(diff ?? "");
  const total = (kind) => lines.filter((line) => line.kind === kind).length;
  const [added, removed] = [total("added"), total("removed")];
  const card = h(
    "details.card.change",
    { open: open && lines.length > 0 },
    h(
      "summary",
      icon("chevron"),
      status && statusMark(status),
      h("span.clip.mono", { title: path }, fileName(path)),
      dlpLabels(sensitivity),
      h("small.clip.spread", !lines.length && note),
      added > 0 && badge(`+${added}`, "good"),
      removed > 0 && badge(`−${removed}`, "bad"),
    ),
  );
  function draw() {
    if (!card.open || card.childElementCount > 1) return;
    if (note || !lines.length) card.append(h("p.muted", note || "No lines differ."));
    if (lines.length) card.append(body(lines));
  }
  card.addEventListener("toggle", draw);
  draw();
  return h(".beside", card, actions);
}
