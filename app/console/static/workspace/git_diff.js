// The Git panel's right-hand side.

import { download, get } from "../lib/api.js";
import { fileDiff } from "../lib/diff.js";
import { exact, fileName, h } from "../lib/dom.js";
import { ago, count } from "../lib/format.js";
import { dlpLabels } from "../lib/labels.js";
import { byFile } from "../lib/patch.js";
import { button, empty, inBatches, notice } from "../lib/ui.js";

const OPEN_AT_FIRST = 20;
const FILES_AT_ONCE = 200;

/** `shown` is {staged, path} or {commit}. */
export async function diffPane(url, shown, signal) {
  const query = { staged: shown.staged, path: shown.path, commit: shown.commit?.commit_id };
  let found;
  try {
    found = await get(`${url}/diff`, query, signal);
  } catch (error) {
    if (error.code !== "dlp_denied") throw error;
    const way = shown.path || shown.commit ? "" : " The other files can be opened one at a time.";
    return empty("shield", "Withheld by this workspace's policy", error.message + way);
  }
  const files = byFile(found.diff);
  const patch = () => download(`${url}/diff`, { ...query, format: "patch" }, "changes.patch");
  const cards = inBatches(h(".stack"), files, FILES_AT_ONCE, (file, i) =>
    fileDiff({ ...file, open: i < OPEN_AT_FIRST }),
  );
  const nested = found.nested_repositories ?? [];
  return [
    h(
      "header.bar",
      h(
        "h2.clip",
        shown.commit
          ? exact(shown.commit.subject)
          : shown.staged
            ? "Staged changes"
            : "Unstaged changes",
      ),
      dlpLabels(found.sensitivity),
      h("small.spread", count(files.length, "file")),
      files.length > 0 &&
        button("Patch", patch, { symbol: "download", title: "Download it for git apply" }),
    ),
    h(
      ".scroll.stack.padded",
      shown.commit && about(shown.commit),
      found.truncated &&
        notice(
          "warn",
          "This diff is cut short at the workspace's read limit. Open one file at a time.",
        ),
      found.lossy && notice("warn", "Bytes that are not UTF-8 are shown replaced."),
      nested.length > 0 &&
        notice(
          "plain",
          "Not shown, as repositories of their own: ",
          nested.map((path) => [h("code", fileName(path)), " "]),
        ),
      files.length
        ? cards
        : empty(
            "check",
            "No changes",
            !shown.commit && "What an agent changes appears here, line by line.",
          ),
    ),
  ];
}

function about({ author, authored_at, commit_id, message, subject, message_truncated }) {
  const rest = message.startsWith(subject) ? message.slice(subject.length).trim() : message;
  return h(
    "div",
    h(
      "small",
      `${author.name} <${author.email}> · `,
      ago(authored_at),
      " · ",
      h("code", commit_id),
    ),
    rest && h("p.prose", exact(rest), message_truncated && " …"),
  );
}
