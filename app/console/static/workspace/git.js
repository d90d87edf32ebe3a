import { get, post } from "../lib/api.js";
import { statusMark } from "../lib/diff.js";
import { exact, fileName, fill, h } from "../lib/dom.js";
import { ago, baseName, count, parentOf } from "../lib/format.js";
import { ask, confirm, field, input, select } from "../lib/forms.js";
import { icon } from "../lib/icons.js";
import { redraw } from "../lib/route.js";
import {
  button,
  empty,
  iconButton,
  inBatches,
  load,
  markCurrent,
  notice,
  paged,
  toast,
} from "../lib/ui.js";
import { diffPane } from "./git_diff.js";
import { mayReview } from "./powers.js";

const ROWS_AT_ONCE = 200;
const COMMITS_AT_ONCE = 20;

export async function gitTab(workspace, { signal }) {
  if (workspace.allow_subpaths.length) {
    return empty(
      "lock",
      "Git is closed here",
      "A repository's history would show more than the folders that this workspace allows.",
    );
  }
  const url = `${workspace.url}/git`;
  const status = await get(url, {}, signal);
  if (status.repository) return new Panel(url, mayReview(workspace), signal).start(status);
  const init = () => post(`${url}/init`).then(redraw);
  return empty(
    "branch",
    "No Git repository",
    "With one, you can review an agent's changes line by line, and keep or discard each.",
    mayReview(workspace) && button("Create a repository", init, { kind: "primary" }),
  );
}

const isUnstaged = (file) => file.unstaged || file.conflicted;

class Panel {
  top = h("header.bar.tight");
  changes = h("div");
  history = h("div");
  pane = h("section.pane", { ariaLabel: "Diff" });
  shown = {};

  constructor(url, reviews, signal) {
    Object.assign(this, { url, reviews, signal });
  }

  start(status) {
    this.side = h(
      "aside.pane",
      this.top,
      h(".scroll", this.changes, h("header.heading", h("h3", "History")), this.history),
    );
    this.draw(status);
    return h(".split", this.side, this.pane);
  }

  async change(verb, body) {
    this.draw(await post(`${this.url}/${verb}`, body));
  }

  draw(status) {
    const controls = () => [...this.side.querySelectorAll("button, select")];
    const focused = controls().indexOf(document.activeElement);
    const moved = !this.status || status.head !== this.status.head;
    const [staged, unstaged] = [
      status.files.filter((file) => file.staged),
      status.files.filter(isUnstaged),
    ];
    this.status = status;
    fill(
      this.top,
      this.branches(),
      iconButton("refresh", "Refresh", async () => this.draw(await get(this.url))),
    );
    fill(
      this.changes,
      status.operation && notice("warn", `A ${status.operation.replace("_", "-")} is under way.`),
      status.files_truncated &&
        notice("warn", `Only the first ${count(status.files.length, "changed file")} are listed.`),
      this.reviews &&
        h(
          ".commit",
          button(
            staged.length ? `Commit ${count(staged.length, "file")}` : "Nothing staged to commit",
            () => this.commit(),
            {
              kind: staged.length ? "primary" : null,
              disabled: !staged.length && !status.operation,
            },
          ),
        ),
      staged.length > 0 && this.group("Staged", staged, true),
      this.group("Changes", unstaged, false),
    );
    if (moved) load(this.history, () => this.log(), { quietly: true });
    const { path, commit, staged: wasStaged } = this.shown;
    const stillThere = commit
      ? !moved
      : (wasStaged ? staged : unstaged).some((file) => !path || file.path === path);
    this.show(stillThere ? this.shown : { staged: !unstaged.length && staged.length > 0 });
    controls()[focused]?.focus();
  }

  show(shown) {
    this.shown = shown;
    markCurrent(this.side, identity(shown));
    load(this.pane, () => diffPane(this.url, shown, this.signal));
  }

  opener(selector, shown, ...content) {
    return h(
      selector,
      { value: identity(shown), title: shown.path, onclick: () => this.show(shown) },
      content,
    );
  }

  branches() {
    const { branch, branches, head } = this.status;
    const detached = `Detached at ${head?.slice(0, 7)}`;
    if (!this.reviews) return [icon("branch"), h("b.clip.spread", branch ?? detached)];
    const options = [...new Set([branch, ...branches])].map((name) => [
      name ?? "",
      name ?? detached,
    ]);
    const onchange = async ({ target }) => {
      const text = h("p", "The files change at once, also for any agent that is working on them.");
      const submit = () => this.change("switch", { branch: target.value });
      await ask(`Switch to ${target.value}?`, text, { action: "Switch", submit });
      target.value = branch ?? "";
    };
    const create = () =>
      ask(
        "New branch",
        field(
          "Name",
          input("branch", { required: true }),
          "It starts at the present commit. Your changes come along.",
        ),
        {
          action: "Create branch",
          submit: (data) => this.change("switch", { branch: data.get("branch"), create: true }),
        },
      );
    return [
      icon("branch"),
      select("branch", options, branch ?? "", { ariaLabel: "Branch", onchange }),
      iconButton("plus", "New branch", create),
    ];
  }

  group(title, files, staged) {
    const actions = (some, name) => {
      const paths = some.map((file) => file.path);
      if (!this.reviews || !some.length) return null;
      if (staged)
        return iconButton("minus", `Unstage ${name}`, () => this.change("unstage", { paths }));
      return [
        iconButton("undo", `Discard ${name}`, () => this.discard(some)),
        iconButton("plus", `Stage ${name}`, () => this.change("stage", { paths })),
      ];
    };
    const entry = (file) =>
      h(
        ".entry",
        this.opener(
          "button.opener",
          { staged, path: file.path },
          statusMark(staged ? file.staged : file.conflicted ? "conflicted" : file.unstaged),
          h(
            "span.clip",
            fileName(baseName(file.path)),
            h("span.where", fileName(parentOf(file.path))),
          ),
        ),
        actions([file], file.path),
      );
    return h(
      "section",
      { ariaLabel: title },
      h(
        "header.heading",
        this.opener(
          "button.opener",
          { staged },
          h("h3", title),
          h("span.badge.plain", files.length),
        ),
        actions(files, "all"),
      ),
      files.length
        ? inBatches(h(".entries"), files, ROWS_AT_ONCE, entry)
        : h("p.aside-note", "None."),
    );
  }

  /** By name, never as ".": a file that was not on the list when it was drawn is spared. */
  discard(files) {
    const untracked = files.filter((file) => file.unstaged === "untracked").length;
    const text = [
      "The unstaged changes to ",
      files.length === 1 ? h("code", fileName(files[0].path)) : count(files.length, "file"),
      " will be lost.",
      untracked > 0 && ` This deletes ${count(untracked, "file")} that Git has never stored.`,
    ];
    return confirm("Discard changes?", text, "Discard", () =>
      this.change("discard", { paths: files.map((file) => file.path) }),
    );
  }

  async commit() {
    const author = input("author", { value: localStorage.author, placeholder: "Name <address>" });
    const message = h("textarea", { name: "message", rows: 4, required: true });
    const submit = async () => {
      await this.change("commit", { message: message.value, author: author.value.trim() || null });
      localStorage.author = author.value;
    };
    const fields = [
      field("Message", message),
      field("Author", author, "Optional. This browser remembers it."),
    ];
    if (
      await ask(`Commit to ${this.status.branch ?? "a detached head"}`, fields, {
        action: "Commit",
        submit,
      })
    ) {
      toast(`Committed as ${this.status.head.slice(0, 7)}.`);
    }
  }

  async log() {
    const list = h(".timeline");
    const more = await paged(
      list,
      `${this.url}/log`,
      { limit: COMMITS_AT_ONCE },
      this.signal,
      (commit) =>
        this.opener(
          "button.event",
          { commit },
          h("b.clip", exact(commit.subject)),
          h("small.clip", `${commit.author.name} · `, ago(commit.authored_at)),
        ),
    );
    return more ? [list, more] : h("p.aside-note", "No commits yet.");
  }
}

const identity = ({ commit, staged, path }) =>
  commit?.commit_id ?? `${Boolean(staged)} ${path ?? ""}`;
