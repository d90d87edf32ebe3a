// A workspace's policy: in plain words, and as a form.

import { h } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { choice, field, group, input, select } from "../lib/forms.js";

const MOUNT_MODES = {
  rw: ["Read and write", "Agents can add, change and delete files."],
  write_no_delete: [
    "Write, no delete",
    "Files can be added, rewritten or emptied, but not deleted or renamed.",
  ],
  ro: ["Read-only", "Nothing can be changed."],
};
const DLP_MODES = {
  off: ["Not screened", "Content leaves as it is, secrets included."],
  label: ["Secrets labelled", "Secrets and personal data are labelled, and still shown."],
  deny: [
    "Secrets withheld",
    "Files with secrets, financial or identity data, or binary content are withheld. Command output is masked.",
  ],
};
const ISOLATIONS = { native: "a native sandbox", container: "a container" };

/** Each rule as {symbol, title, text}. The first four are the ones to know at a glance. */
export function rules(workspace) {
  const { allowed_hosts: hosts, allow_subpaths: subpaths, read_only_folders: folders } = workspace;
  const where = ISOLATIONS[workspace.isolation];
  return [
    [workspace.mount_mode === "rw" ? "edit" : "lock", ...MOUNT_MODES[workspace.mount_mode]],
    workspace.execution_enabled
      ? [
          "terminal",
          "Runs commands",
          `Commands run in ${where}, apart from the host and other workspaces.`,
        ]
      : ["terminal", "No commands", "Only the file API can be used."],
    hosts.length
      ? ["globe", "Listed hosts only", `Commands can reach ${hosts.join(", ")} and nothing else.`]
      : ["globe", "No network", "Commands cannot reach any host."],
    ["shield", ...DLP_MODES[workspace.dlp_mode]],
    subpaths.length && ["folder", "Some folders only", `Only ${subpaths.join(", ")} can be seen.`],
    folders?.length && ["book", "More to read", `Commands can also read ${folders.join(", ")}.`],
    workspace.auto_snapshot
      ? [
          "history",
          "Automatic snapshots",
          "One is taken before each session or run, and every five minutes while work goes on.",
        ]
      : [
          "history",
          "No automatic snapshots",
          "Work can be undone only as far as a snapshot that someone took.",
        ],
    [
      "download",
      `Reads up to ${size(workspace.max_read_bytes)}`,
      "A larger file is read in parts.",
    ],
  ]
    .filter(Boolean)
    .map(([symbol, title, text]) => ({ symbol, title, text }));
}

const LISTS = ["allow_subpaths", "allowed_hosts", "read_only_folders"];
const AUTOMATIC = [
  ["", "Default: on where commands can write"],
  ["true", "On"],
  ["false", "Off"],
];

/** The fields for `now`: a stored workspace, or the defaults of a new one of its `kind`. */
export function policyFields(now) {
  const attached = now.kind === "attached";
  const radios = (name, modes, chosen) =>
    Object.entries(modes).map(([value, words]) =>
      choice({ type: "radio", name, value, checked: value === chosen }, ...words),
    );
  const lines = (name, placeholder) =>
    h("textarea.mono", {
      name,
      placeholder,
      rows: 2,
      spellcheck: false,
      value: now[name]?.join("\n"),
    });
  const isolations = [
    ["native", "Native sandbox"],
    ["container", "Container"],
  ];
  return [
    field(
      "Name",
      input("name", { value: now.label, required: !attached, maxLength: 255 }),
      attached && "Left empty, it is the folder's name.",
    ),
    group("Files", radios("mount_mode", MOUNT_MODES, now.mount_mode ?? "rw")),
    group(
      "Commands",
      choice(
        { name: "allow_execute", checked: now.execution_enabled },
        "Allow commands",
        "Agents and terminals can run programs, confined to this workspace.",
      ),
    ),
    h(
      "details",
      h("summary", "Secrets, network and limits"),
      h(
        ".fields",
        group("Secrets and personal data", radios("dlp_mode", DLP_MODES, now.dlp_mode ?? "off")),
        field(
          "Hosts that commands may reach",
          lines("allowed_hosts", "pypi.org"),
          "One a line, within the operator's list.",
        ),
        field(
          "Only these folders",
          lines("allow_subpaths", "src"),
          "One a line. Left empty, the whole workspace.",
        ),
        attached &&
          field(
            "More host folders to read",
            lines("read_only_folders", "/srv/datasets"),
            "One a line.",
          ),
        attached && field("Isolation", select("isolation", isolations, now.isolation)),
        field(
          "Automatic snapshots",
          select("auto_snapshot", AUTOMATIC, String(now.auto_snapshot ?? "")),
        ),
        field(
          "Largest read, in bytes",
          input("max_read_bytes", {
            type: "number",
            min: 0,
            value: now.max_read_bytes,
            placeholder: "1000000",
          }),
        ),
        field(
          "Path inside a container",
          input("container_target", { value: now.container_target, placeholder: "/workspace" }),
        ),
      ),
    ),
  ];
}

/** The request body that a filled-in form stands for. */
export function policyFrom(data) {
  const body = Object.fromEntries(data);
  for (const name of LISTS.filter((each) => data.has(each))) {
    body[name] = body[name].split("\n").filter((line) => line.trim());
  }
  return {
    ...body,
    allow_execute: data.has("allow_execute"),
    auto_snapshot: body.auto_snapshot ? body.auto_snapshot === "true" : null,
    max_read_bytes: Number(body.max_read_bytes),
  };
}
