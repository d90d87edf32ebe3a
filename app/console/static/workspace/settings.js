import { ADMIN, call, canManageWorkspaces, remove } from "../lib/api.js";
import { fileName, h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { ask, confirm } from "../lib/forms.js";
import { icon } from "../lib/icons.js";
import { go, redraw } from "../lib/route.js";
import { button, copyButton, notice, toast } from "../lib/ui.js";
import { policyFields, policyFrom, rules } from "./policy.js";

export function settingsTab(workspace) {
  const manages = canManageWorkspaces();
  const fact = (name, ...value) => [h("dt", name), h("dd", value)];
  return h(
    ".page.narrow",
    h(
      "section.card",
      h(
        "header",
        h("h2", "What agents can do here"),
        manages && button("Change policy", () => change(workspace), { symbol: "edit" }),
      ),
      h(
        "ul.rules",
        rules(workspace).map(({ symbol, title, text }) =>
          h("li", icon(symbol), h("b", title), h("span.muted", text)),
        ),
      ),
    ),
    h(
      "section.card",
      h("header", h("h2", "Details")),
      h(
        "dl.facts",
        fact(
          "Workspace id",
          h("code", workspace.workspace_id),
          copyButton("Copy the id", workspace.workspace_id),
        ),
        fact(
          "Storage",
          workspace.root_path
            ? h("code", fileName(workspace.root_path))
            : workspace.kind === "managed"
              ? "Managed by Paddock"
              : "A folder on the host",
        ),
        fact(
          "MCP endpoint",
          h("code", `${workspace.url}/mcp`),
          copyButton("Copy the address", `${location.origin}${workspace.url}/mcp`),
        ),
        fact("Created", moment(workspace.created_at)),
      ),
    ),
    manages &&
      h(
        "section.card",
        h(
          "header",
          h(
            "div",
            h("h2", "Revoke this workspace"),
            h("p.muted", "Every key loses access at once. The files stay on the host."),
          ),
          button("Revoke", () => revoke(workspace), { kind: "wary" }),
        ),
      ),
  );
}

async function change(workspace) {
  let before;
  const fields = [
    policyFields(workspace),
    notice("plain", "A change of policy ends the workspace's open sessions."),
  ];
  const asked = ask("Change policy", fields, {
    action: "Save policy",
    submit(data) {
      // Only what was touched: a default stays a default, and another admin's change stays too.
      const touched = ([name, value]) => String(value) !== String(before[name]);
      const json = Object.fromEntries(Object.entries(policyFrom(data)).filter(touched));
      return call("PATCH", `${ADMIN}/${workspace.workspace_id}`, { json });
    },
  });
  before = policyFrom(new FormData(document.querySelector("dialog form")));
  if (await asked) {
    toast("Policy saved.");
    redraw();
  }
}

async function revoke({ label, workspace_id }) {
  const text = `Every key loses access to “${label}” and its sessions end. The files stay on the host. This cannot be undone.`;
  if (
    await confirm("Revoke this workspace?", text, "Revoke workspace", () =>
      remove(`${ADMIN}/${workspace_id}`),
    )
  ) {
    toast(`Revoked “${label}”.`);
    go("workspaces");
  }
}
