import { ADMIN, canManageWorkspaces, listWorkspaces, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago } from "../lib/format.js";
import { ask, field, input } from "../lib/forms.js";
import { icon } from "../lib/icons.js";
import { go, link } from "../lib/route.js";
import { button, empty, pageHead, searchBox } from "../lib/ui.js";
import { policyFields, policyFrom, rules } from "../workspace/policy.js";

export async function workspacesPage({ signal }) {
  const workspaces = await listWorkspaces(signal);
  const actions = canManageWorkspaces() && [
    button("Attach a folder", attach, { symbol: "folder" }),
    button("New workspace", create, { kind: "primary", symbol: "plus" }),
  ];
  const advice = actions
    ? "Create one with storage of its own, or attach a folder that is already on the host."
    : "An admin can create one, or give this key access to one.";
  return h(
    ".page",
    pageHead("Workspaces", "Folders that agents work in, each under a policy of its own.", actions),
    workspaces.length ? grid(workspaces) : h(".card", empty("box", "No workspaces yet", advice)),
  );
}

function grid(workspaces) {
  const cards = workspaces.map(card);
  const none = Object.assign(empty("search", "No workspace has that name"), { hidden: true });
  function filter({ target }) {
    const sought = target.value.trim().toLowerCase();
    workspaces.forEach(({ label, workspace_id }, i) => {
      cards[i].hidden = !label.toLowerCase().includes(sought) && workspace_id !== sought;
    });
    none.hidden = cards.some((each) => !each.hidden);
  }
  return [searchBox("Find a workspace", filter), h(".grid", cards), none];
}

const card = (workspace) =>
  h(
    "a.card.workspace",
    { href: link(`workspaces/${workspace.workspace_id}`) },
    h(
      "header",
      h(".emblem", icon(workspace.kind === "attached" ? "folder" : "box")),
      h(
        "div",
        h("h2.clip", workspace.label),
        h(
          "small",
          workspace.kind === "attached" ? "Host folder, attached " : "Managed, created ",
          ago(workspace.created_at),
        ),
      ),
    ),
    h(
      "ul",
      rules(workspace)
        .slice(0, 4)
        .map(({ symbol, title, text }) => h("li", { title: text }, icon(symbol), title)),
    ),
  );

const open = (made) => go(`workspaces/${made.workspace_id}`);

const create = () =>
  ask("New workspace", policyFields({ kind: "managed" }), {
    action: "Create workspace",
    async submit(data) {
      const { name, ...policy } = policyFrom(data);
      open(await post("/v1/workspaces", { label: name, ...policy }));
    },
  });

function attach() {
  const path = input("root_path", { required: true, placeholder: "/home/you/project" });
  const fields = [
    field(
      "Folder on the host",
      path,
      "An absolute path, under a root that the operator has allowed.",
    ),
    policyFields({ kind: "attached", execution_enabled: true }),
  ];
  const submit = async (data) => open(await post(ADMIN, policyFrom(data)));
  return ask("Attach a folder", fields, { action: "Attach folder", submit });
}
