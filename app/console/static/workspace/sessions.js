// A workspace's open sessions, its agents' too, and which of them this browser tab has a shell in.

import { call, get, remove, session } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago, count, shortId } from "../lib/format.js";
import { confirm } from "../lib/forms.js";
import { redraw } from "../lib/route.js";
import { button, row, table } from "../lib/ui.js";

const slot = (workspace) => `shell ${session.me?.key_id} ${workspace.workspace_id}`;

export const shellIn = (workspace) => JSON.parse(sessionStorage[slot(workspace)] ?? "null");
export const forgetShell = (workspace) => sessionStorage.removeItem(slot(workspace));

export function keepShell(workspace, shell) {
  sessionStorage[slot(workspace)] = JSON.stringify({ ...shell, tenantId: session.tenantId });
}

export async function endAllShells() {
  const kept = Object.keys(sessionStorage).filter((name) => name.startsWith("shell "));
  const end = ({ session: url, tenantId }) =>
    call("DELETE", url, { headers: { "X-Olivares-Tenant": tenantId } });
  await Promise.allSettled(kept.map((name) => end(JSON.parse(sessionStorage[name]))));
  sessionStorage.clear();
}

export const askToEnd = (url) =>
  confirm(
    "End this session?",
    "Everything that runs in it will be stopped. Files stay as they are.",
    "End session",
    () => remove(url),
  );

export async function openSessions(workspace, signal) {
  const url = `${workspace.url}/sessions`;
  const { items, next_cursor } = await get(url, {}, signal);
  const rows = items
    .filter(({ status }) => status === "running")
    .map((each) =>
      row(
        shortId(each.session_id),
        each.key_id === session.me.key_id ? "This key" : shortId(each.key_id),
        ago(each.created_at),
        button("End", async () => (await askToEnd(`${url}/${each.session_id}`)) && redraw(), {
          kind: "wary",
        }),
      ),
    );
  return (
    rows.length > 0 && [
      h(
        "h3",
        "Open sessions",
        next_cursor && `, among the latest ${count(items.length, "session")}`,
      ),
      table(["Session", "Opened by", "Started", ""], h("tbody", rows)),
    ]
  );
}
