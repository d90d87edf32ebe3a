import { can, get, post } from "../lib/api.js";
import { fileName, fill, h } from "../lib/dom.js";
import { fileDiff } from "../lib/diff.js";
import { ago, count, moment, size } from "../lib/format.js";
import { ask, confirm, field, input } from "../lib/forms.js";
import { remember } from "../lib/route.js";
import { button, empty, iconButton, load, markCurrent, notice, paged, toast } from "../lib/ui.js";
import { mayReview } from "./powers.js";

const TRIGGERS = {
  manual: "Taken on request",
  start: "Before a session or run",
  periodic: "During work",
  restore: "Before a restore",
};
const REASONS = {
  binary: "A binary file.",
  too_large: "Too large.",
  too_deep: "Nested too deeply.",
  unreadable: "It cannot be read.",
  hard_links: "It has several hard links, so its content is not shown.",
  dlp_denied: "Withheld by this workspace's policy.",
  special: "A pipe, socket or device.",
};
const OPEN_AT_FIRST = 20;

const titleOf = (snapshot) => snapshot.label || TRIGGERS[snapshot.trigger];

export function snapshotsTab(workspace, { query, signal }) {
  const url = `${workspace.url}/snapshots`;
  const [side, pane] = [h(".scroll"), h("section.pane", { ariaLabel: "Selected snapshot" })];

  function entry(snapshot) {
    return h(
      "button.event",
      { value: snapshot.snapshot_id, onclick: () => show(snapshot.snapshot_id) },
      h("b.clip", titleOf(snapshot)),
      h(
        "small",
        ago(snapshot.created_at),
        ` · ${count(snapshot.files, "file")} · ${size(snapshot.size)}`,
      ),
    );
  }

  async function refresh(id, outcome) {
    await load(
      side,
      async () => {
        const list = h(".timeline");
        const more = await paged(list, url, {}, signal, entry);
        return more ? [list, more] : h("p.aside-note", "None yet.");
      },
      { quietly: true },
    );
    await show(id ?? side.querySelector(".event")?.value, outcome);
  }

  function show(id, outcome) {
    if (signal.aborted) return;
    if (!id) return fill(pane, noSnapshots(workspace));
    remember({ snapshot: id });
    markCurrent(side, id);
    return load(pane, async () =>
      details(await get(`${url}/${encodeURIComponent(id)}`, {}, signal), outcome),
    );
  }

  async function details(snapshot, outcome) {
    const list = h(".stack");
    let drawn = 0;
    const render = (change) =>
      fileDiff({
        ...change,
        path: change.type === "directory" ? `${change.path}/` : change.path,
        note: noteOn(change),
        open: drawn++ < OPEN_AT_FIRST && !change.path.startsWith(".git/"),
        actions:
          mayReview(workspace) &&
          iconButton("undo", `Restore ${change.path}`, () => restore(snapshot, change)),
      });
    const more = await paged(list, `${url}/${snapshot.snapshot_id}/changes`, {}, signal, render);
    return [
      h(
        "header.bar",
        h("h2.clip", titleOf(snapshot)),
        h("small.spread", moment(snapshot.created_at)),
        iconButton("refresh", "Refresh", () => refresh(snapshot.snapshot_id)),
        more &&
          mayReview(workspace) &&
          button("Restore everything", () => restore(snapshot), {
            kind: "primary",
            symbol: "undo",
          }),
      ),
      h(
        ".scroll.stack.padded",
        outcome,
        skipped(snapshot, "This snapshot leaves out"),
        more
          ? [h("h3", "What has changed since"), list, more]
          : empty(
              "check",
              "Nothing has changed since",
              "The workspace is as this snapshot has it.",
            ),
      ),
    ];
  }

  async function restore({ snapshot_id: id, created_at }, change) {
    const what = change ? h("code", fileName(change.path)) : "Every file";
    const effect =
      change?.status === "added"
        ? [" did not exist at ", moment(created_at), ", so it is removed."]
        : [
            " goes back to how it was at ",
            moment(created_at),
            change ? "." : ", and newer files are removed.",
          ];
    const text = [
      what,
      effect,
      " Open sessions end. A snapshot of the present is taken first, so this can be undone.",
    ];
    let done;
    const submit = async () =>
      (done = await post(`${url}/${id}/restore`, { paths: change && [change.path] }));
    if (!(await confirm("Restore from this snapshot?", text, "Restore", submit))) return;
    toast(`Restored ${done.restored}, removed ${done.removed}.`);
    await refresh(id, [
      done.undo_error && notice("warn", `This restore cannot be undone. ${done.undo_error}`),
      skipped(done, "The restore left alone"),
    ]);
  }

  async function take() {
    let taken;
    const submit = async (data) => (taken = await post(url, { label: data.get("label") || null }));
    const label = field(
      "Label",
      input("label", { maxLength: 255, placeholder: "Before the upgrade" }),
      "Optional.",
    );
    if (await ask("Take a snapshot", label, { action: "Take snapshot", submit }))
      await refresh(taken.snapshot_id);
  }

  refresh(query.snapshot);
  return h(
    ".split",
    h(
      "aside.pane",
      h(
        "header.bar.tight",
        h("h3.spread", "Snapshots"),
        can("write") && button("Take one", take, { symbol: "plus" }),
      ),
      side,
    ),
    pane,
  );
}

function noteOn({ diff_omitted, old_mode, new_mode, type, diff }) {
  const modes =
    old_mode &&
    new_mode &&
    old_mode !== new_mode &&
    `Permissions went from ${old_mode} to ${new_mode}.`;
  const kind = !diff && { directory: "A folder.", symlink: "A symbolic link." }[type];
  return [REASONS[diff_omitted] ?? kind, modes].filter(Boolean).join(" ");
}

const skipped = ({ skipped: paths, skipped_count }, lead) =>
  skipped_count > 0 &&
  notice(
    "warn",
    h(
      "details",
      h("summary", `${lead} ${count(skipped_count, "path")}.`),
      paths.map(({ path, reason }) => h("div", h("code", fileName(path)), ` ${REASONS[reason]}`)),
    ),
  );

const noSnapshots = (workspace) =>
  empty(
    "history",
    "No snapshots yet",
    workspace.auto_snapshot
      ? "One is taken before work starts here. Each holds the whole workspace, so anything can be undone."
      : "Automatic snapshots are off for this workspace. Take one to have something to go back to.",
  );
