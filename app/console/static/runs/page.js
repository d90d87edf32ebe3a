// Runs down the side and one of them in full: the tenant's, or one workspace's.

import { get, listWorkspaces } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { ago } from "../lib/format.js";
import { select } from "../lib/forms.js";
import { remember } from "../lib/route.js";
import { button, empty, every, load, markCurrent, paged } from "../lib/ui.js";
import { RunView } from "./run.js";
import { startRun } from "./start.js";
import { statusBadge } from "./steps.js";

const RUNS = "/v1/runs";
const AT_ONCE = 30;
const POLL_MILLISECONDS = 4000;
const FILTERS = [
  ["", "All runs"],
  ["awaiting_approval", "Needs approval"],
  ["running", "Running"],
  ["completed", "Completed"],
  ["failed", "Failed"],
  ["cancelled", "Cancelled"],
];

export const runsPage = async (visit) => [
  h(
    "header.bar.top",
    h("h1", "Agent runs"),
    h("small", "In every workspace that this key reaches."),
  ),
  runsTab(null, visit, await listWorkspaces(visit.signal)),
];

export function runsTab(workspace, { query, signal }, others = []) {
  const names = new Map(others.map((each) => [each.workspace_id, each.label]));
  const [side, pane] = [h(".scroll"), h("section.pane", { ariaLabel: "Selected run" })];
  const filter = select("status", FILTERS, "", { ariaLabel: "Status", onchange: () => list() });
  const asked = () => ({
    workspace_id: workspace?.workspace_id,
    status: filter.value,
    limit: AT_ONCE,
  });
  let [chosen, viewing, newest] = [null, new AbortController(), null];

  const entry = (run) =>
    h(
      "button.event",
      {
        value: run.run_id,
        ariaCurrent: run.run_id === chosen ? "true" : null,
        onclick: () => show(run.run_id),
      },
      h("b.clip", run.title),
      h(
        ".meta",
        h(
          "small.clip",
          run.parent_run_id && "Delegated · ",
          ago(run.created_at),
          ` · ${names.get(run.workspace_id) ?? run.agent_name}`,
        ),
        statusBadge(run.status),
      ),
    );

  async function list() {
    const focused = side.contains(document.activeElement) && document.activeElement.value;
    await load(
      side,
      async () => {
        const entries = h(".timeline");
        const more = await paged(entries, RUNS, asked(), signal, entry);
        return more ? [entries, more] : h("p.aside-note", "None.");
      },
      { quietly: true },
    );
    if (focused) side.querySelector(`[value="${focused}"]`)?.focus();
    if (!chosen) show(query.run ?? side.querySelector(".event")?.value);
  }

  function show(id) {
    if (signal.aborted) return;
    if (!id) {
      return fill(
        pane,
        empty(
          "agent",
          "No runs yet",
          "Give an agent a task, watch each step, and approve its commands.",
          button("Start a run", start, { kind: "primary" }),
        ),
      );
    }
    viewing.abort();
    [chosen, viewing] = [id, new AbortController()];
    remember({ run: id });
    markCurrent(side, id);
    load(pane, () =>
      new RunView(id, names, AbortSignal.any([signal, viewing.signal]), list).open(),
    );
  }

  async function start() {
    const run = await startRun(workspace, signal);
    if (!run) return;
    show(run.run_id);
    await list();
  }

  list();
  every(POLL_MILLISECONDS, signal, async () => {
    const now = (await get(RUNS, asked(), signal)).items
      .map((run) => run.run_id + run.status)
      .join();
    if (now !== newest) await list();
    newest = now;
  });
  return h(
    ".split",
    h(
      "aside.pane",
      h("header.bar.tight", filter, button("New run", start, { symbol: "plus" })),
      side,
    ),
    pane,
  );
}
