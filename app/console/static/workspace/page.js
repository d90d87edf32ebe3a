import { ADMIN, can, get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { link } from "../lib/route.js";
import { load } from "../lib/ui.js";
import { runsTab } from "../runs/page.js";
import { filesTab } from "./files.js";
import { gitTab } from "./git.js";
import { rules } from "./policy.js";
import { settingsTab } from "./settings.js";
import { snapshotsTab } from "./snapshots.js";
import { terminalTab } from "./terminal.js";

const TABS = [
  { path: "files", title: "Files", symbol: "folder", needs: "read", draw: filesTab },
  { path: "terminal", title: "Terminal", symbol: "terminal", needs: "execute", draw: terminalTab },
  { path: "git", title: "Git", symbol: "branch", needs: "read", draw: gitTab },
  { path: "snapshots", title: "Snapshots", symbol: "history", needs: "read", draw: snapshotsTab },
  { path: "runs", title: "Agent runs", symbol: "agent", needs: "ai", draw: runsTab },
  { path: "policy", title: "Policy", symbol: "settings", draw: settingsTab },
];

export async function workspacePage({ id, tab, query, signal }) {
  const url = `/v1/workspaces/${id}`;
  const workspace = { ...(await get(can("admin") ? `${ADMIN}/${id}` : url, {}, signal)), url };
  const tabs = TABS.filter(({ needs }) => !needs || can(needs));
  const shown = tabs.find(({ path }) => path === tab) ?? tabs[0];
  const body = h(".tab-body");
  load(body, () => shown.draw(workspace, { query, signal }));
  document.title = `${shown.title} · ${workspace.label} · Paddock`;
  return [
    h(
      "header.workspace-head",
      h(
        ".title",
        h("a.muted", { href: link("workspaces") }, "Workspaces"),
        icon("chevron"),
        h("h1.clip", workspace.label),
        h(
          "ul.chips",
          rules(workspace)
            .slice(0, 4)
            .map(({ symbol, title, text }) =>
              h("li.badge.plain", { title: text }, icon(symbol), title),
            ),
        ),
      ),
      h(
        "nav.tabs",
        { ariaLabel: "Workspace" },
        tabs.map((each) =>
          h(
            "a",
            {
              href: link(`workspaces/${id}/${each.path}`),
              ariaCurrent: each === shown ? "page" : null,
            },
            icon(each.symbol),
            each.title,
          ),
        ),
      ),
    ),
    body,
  ];
}
