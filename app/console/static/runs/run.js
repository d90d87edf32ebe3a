// One run, as it goes on.

import { can, get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { follow } from "../lib/events.js";
import { ago } from "../lib/format.js";
import { ask, confirm, field } from "../lib/forms.js";
import { icon } from "../lib/icons.js";
import { link } from "../lib/route.js";
import { badge, button, notice } from "../lib/ui.js";
import { argumentsOf, said, statusBadge, stepView } from "./steps.js";

const ACTIVE = ["queued", "running", "awaiting_approval"];
// A click meant for one command must not land on the next.
const READING_MILLISECONDS = 600;

export class RunView {
  bar = h("header.bar");
  list = h("ol.steps");
  foot = h(".stack");
  scroller = h(".scroll.stack.padded", this.list, this.foot);
  connection = h("span");
  steps = new Map();

  /** `names` maps workspaces' ids to the names to show. */
  constructor(id, names, signal, onchange) {
    Object.assign(this, { url: `/v1/runs/${encodeURIComponent(id)}`, names, signal, onchange });
  }

  async open() {
    let cursor = null;
    do {
      const run = await get(this.url, { cursor }, this.signal);
      if (!cursor && run.input)
        this.list.append(h("li.task", h("h3", "Task"), h("p.prose", run.input)));
      for (const step of run.steps) this.put(step);
      this.draw(run);
      cursor = run.next_cursor;
    } while (cursor);
    if (this.active) {
      requestAnimationFrame(() => this.scrollToEnd());
      this.watch();
    }
    return [this.bar, this.scroller];
  }

  get active() {
    return ACTIVE.includes(this.run.status);
  }

  async watch() {
    if (this.watching) return;
    this.watching = true;
    try {
      for await (const { name, data } of follow(`${this.url}/events`, this.signal)) {
        if (name === "step") this.keepingEnd(() => this.put(data));
        else if (name === "status") await this.refresh();
        else fill(this.connection, name === "offline" && badge("Reconnecting…", "warn"));
        // The stream's own word, since steps may still be on their way when the run has ended.
        if (name === "status" && !ACTIVE.includes(data.status) && !this.active) break;
      }
    } catch (error) {
      this.shown = null;
      fill(this.foot, notice("bad", `This page no longer follows the run. ${error.message}`));
    }
    this.watching = false;
  }

  async refresh() {
    const asked = (this.latest = get(this.url, { limit: 1 }, this.signal));
    const run = await asked;
    if (asked === this.latest) this.keepingEnd(() => this.draw(run));
  }

  async steer(verb, body) {
    try {
      await post(`${this.url}/${verb}`, body);
    } finally {
      await this.refresh();
      this.watch();
    }
  }

  scrollToEnd() {
    this.scroller.scrollTop = this.scroller.scrollHeight;
  }

  keepingEnd(change) {
    const { scrollTop, scrollHeight, clientHeight } = this.scroller;
    change();
    if (scrollHeight - scrollTop - clientHeight < 80) this.scrollToEnd();
  }

  put(step) {
    const [old, state] = [this.steps.get(step.step_id), JSON.stringify(step)];
    if (old?.state === state) return;
    const view = stepView(step);
    view.hidden ||= step.status === "awaiting_approval"; // The request for approval shows it.
    if (old) old.view.replaceWith(view);
    else this.list.append(view);
    this.steps.set(step.step_id, { view, state });
  }

  draw(run) {
    const state = `${run.status} ${run.pending?.step_id}`;
    if (state === this.shown) return;
    if (this.run) this.onchange();
    Object.assign(this, { run, shown: state });
    const { status, workspace_id, pending, error } = run;
    const cancel = () =>
      confirm(
        "Cancel this run?",
        "A command that it is running is killed. What it has changed stays.",
        "Cancel run",
        () => this.steer("cancel"),
        "Keep it running",
      );
    const place = (tab) => link(`workspaces/${workspace_id}/${tab}`);
    const open = workspace_id && !run.content_withheld && can("read");
    const name = this.names.get(workspace_id);
    fill(
      this.bar,
      h("h2.clip", run.agent_name),
      statusBadge(status),
      this.connection,
      h(
        "small.spread",
        "Started ",
        ago(run.created_at),
        name && [" in ", h("a", { href: place("files") }, name)],
      ),
      this.active
        ? button("Cancel run", cancel, { kind: "wary" })
        : status !== "completed" &&
            !run.parent_run_id &&
            button("Resume", () => this.steer("resume")),
    );
    fill(
      this.foot,
      run.content_withheld &&
        notice("warn", "This run's workspace is revoked, so its content is withheld."),
      error && notice("bad", error.message),
      pending
        ? this.approval(pending)
        : this.active &&
            h(
              "ol.steps.working",
              said("agent", status === "queued" ? "Waiting for a worker…" : "Working…"),
            ),
      !this.active &&
        open &&
        h(
          ".actions.indented",
          h("a.button", { href: place("git") }, "Review the changes"),
          can("review") && h("a.button", { href: place("snapshots") }, "Undo from a snapshot"),
        ),
    );
  }

  approval(pending) {
    const { step_id } = pending;
    const approve = button("Approve and run", () => this.steer("approve", { step_id }), {
      kind: "primary",
      symbol: "check",
      disabled: true,
    });
    setTimeout(() => (approve.disabled = false), READING_MILLISECONDS);
    const reject = () =>
      ask(
        "Reject this command",
        field(
          "Reason",
          h("textarea", { name: "reason", rows: 3 }),
          "Optional. The model is told, and goes on without the command.",
        ),
        {
          action: "Reject",
          submit: (data) => this.steer("reject", { step_id, reason: data.get("reason") || null }),
        },
      );
    const who = pending.run_id === this.run.run_id ? "The agent" : "A delegated agent";
    return h(
      "section.approval",
      { ariaLabel: "Approval", ariaLive: "polite" },
      h(
        "header",
        icon("alert"),
        h("h2", `${who} wants to run this`),
        h("code.muted", pending.name),
      ),
      h(".values", argumentsOf(pending)),
      h(
        "footer.actions",
        can("execute") && approve,
        button("Reject", reject),
        h(
          "small",
          can("execute")
            ? "The run goes on with your key's scopes."
            : "Approving needs the scope workspace:execute.",
        ),
      ),
    );
  }
}
