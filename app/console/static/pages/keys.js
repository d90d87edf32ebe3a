import { listWorkspaces, post, remove, session } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago, shortId } from "../lib/format.js";
import { ask, choice, confirm, field, group, input, select } from "../lib/forms.js";
import { redraw } from "../lib/route.js";
import { badge, button, copyButton, paged, pageHead, row, table, toast } from "../lib/ui.js";

const KEYS = "/v1/keys";
const DAY = 86_400_000;
const SCOPES = {
  "workspace:read": "Read files, Git and snapshots",
  "workspace:write": "Change files and take snapshots",
  "workspace:execute": "Run commands and terminals",
  "ai:answer": "Ask questions and run agents",
  "workspace:review": "Commit, discard and restore",
  "sessions:workspace:admin": "Manage workspaces",
  "keys:manage": "Issue and revoke keys",
  "audit:read": "Read the audit log",
};

export async function keysPage({ signal }) {
  const workspaces = await listWorkspaces(signal);
  const names = new Map(workspaces.map((each) => [each.workspace_id, each.label]));
  const body = h("tbody");
  const more = await paged(body, KEYS, {}, signal, (key) => keyRow(key, names));
  return h(
    ".page",
    pageHead(
      "Keys",
      "Give each agent a key of its own, with no more than it needs.",
      button("New key", () => issue(workspaces), { kind: "primary", symbol: "plus" }),
    ),
    table(["Key", "Scopes", "Workspaces", "Created", "Expires", ""], body),
    more,
  );
}

function keyRow(key, names) {
  const own = key.key_id === session.me.key_id;
  const expired = key.expires_at && new Date(key.expires_at) < Date.now();
  const reach = key.workspace_ids?.map((id) => h("div", names.get(id) ?? shortId(id)));
  return row(
    [h("b", key.label), " ", own && badge("This key", "good"), h("small", shortId(key.key_id))],
    h(
      ".chips",
      key.scopes.map((scope) =>
        scope === "*" ? badge("Everything", "warn") : badge(scope, "plain", SCOPES[scope]),
      ),
    ),
    reach ? (reach.length ? reach : "None") : "All",
    ago(key.created_at),
    expired
      ? badge("Expired", "bad")
      : key.expires_at
        ? ago(key.expires_at)
        : h("span.muted", "Never"),
    button("Revoke", () => revoke(key, own), { kind: "wary", ariaLabel: `Revoke ${key.label}` }),
  );
}

async function revoke(key, own) {
  const text = `Whatever uses “${key.label}” stops working at once, and its sessions end.`;
  const yours = own ? " You are signed in with this key, and will be signed out." : "";
  if (
    await confirm("Revoke this key?", text + yours, "Revoke key", () =>
      remove(`${KEYS}/${key.key_id}`),
    )
  ) {
    toast(`Revoked “${key.label}”.`);
    redraw();
  }
}

async function issue(workspaces) {
  const scopes = Object.entries(SCOPES).filter(([scope]) => session.me.scopes.includes(scope));
  const lives = [
    ["", "As long as this key"],
    ...[1, 7, 30, 90, 365].map((n) => [n, n > 1 ? `${n} days` : "1 day"]),
  ];
  const fields = [
    field("Label", input("label", { required: true, maxLength: 255, placeholder: "Build agent" })),
    group(
      "Scopes",
      h(
        ".columns",
        scopes.map(([value, text]) =>
          choice({ name: "scope", value, checked: value === "workspace:read" }, value, text),
        ),
      ),
    ),
    field("Lasts", select("days", lives)),
    workspaces.length > 0 &&
      h(
        "details",
        h("summary", "Limit to some workspaces"),
        group(
          "With none ticked, it reaches all that this key does.",
          workspaces.map((each) =>
            choice({ name: "workspace", value: each.workspace_id }, each.label),
          ),
        ),
      ),
  ];
  let issued;
  async function submit(data) {
    if (!data.has("scope")) throw new Error("Tick at least one scope.");
    issued = await post(KEYS, {
      label: data.get("label"),
      scopes: data.getAll("scope"),
      workspace_ids: data.has("workspace") ? data.getAll("workspace") : null,
      expires_at: data.get("days") ? new Date(Date.now() + data.get("days") * DAY) : null,
    });
  }
  if (!(await ask("New key", fields, { action: "Create key", submit }))) return;
  const secret = h(".secret", h("code", issued.key), copyButton("Copy the key", issued.key));
  const warning = h("p", "Paddock keeps only a hash of it, so it cannot be shown again.");
  await ask("Copy your new key", [warning, secret], { action: "Done", dismiss: null });
  redraw();
}
