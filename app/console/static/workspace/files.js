import { post, remove, send } from "../lib/api.js";
import { debounced, fileName, h } from "../lib/dom.js";
import { count, parentOf } from "../lib/format.js";
import { ask, confirm, field, input } from "../lib/forms.js";
import { remember } from "../lib/route.js";
import { busy, button, empty, iconButton, load, report, searchBox, toast } from "../lib/ui.js";
import { draftOf, keepDraft } from "./drafts.js";
import { mayWrite } from "./powers.js";
import { Tree } from "./tree.js";
import { artifactUrl, fileUrl, saveFolder, viewer } from "./viewer.js";

const ONLY_IF_NEW = { "If-None-Match": "*" };

export function filesTab(workspace, { query, signal }) {
  const pane = h("section.pane", { ariaLabel: "Selected file" });
  const tree = new Tree(workspace, signal, view);
  const files = {
    workspace,
    signal,
    show,
    move,
    remove: removeEntry,
    edited: () => tree.rows.refresh(),
  };

  function view(path) {
    if (signal.aborted) return;
    remember({ path });
    return load(pane, () => (path ? viewer(files, path) : nothingChosen(workspace)));
  }

  async function show(path) {
    await Promise.all([tree.show(path), view(path)]);
    if (document.activeElement === document.body) tree.rows.element.focus();
  }

  /** Where new things go, with its slash. */
  function folder() {
    const row = tree.rows.items.find(({ path }) => path === tree.selected);
    const path = row?.type === "directory" ? row.path : parentOf(tree.selected);
    return path && `${path}/`;
  }

  function askPath(title, action, value, change) {
    const path = input("path", { value, required: true });
    const submit = async () => {
      await change(path.value);
      show(path.value.replace(/\/+$/, ""));
    };
    const asked = ask(title, field("Path", path, "From the workspace's root."), { action, submit });
    path.setSelectionRange(value.length, value.length);
    return asked;
  }

  const newFolder = () =>
    askPath("New folder", "Create folder", folder(), (path) =>
      post(`${workspace.url}/mkdir`, { path }),
    );

  const newFile = () =>
    askPath("New file", "Create file", folder(), (path) =>
      send("PUT", fileUrl(workspace, path), { json: { content: "" }, headers: ONLY_IF_NEW }).catch(
        (error) => {
          throw error.status === 412 ? new Error("A file of that name exists already.") : error;
        },
      ),
    );

  function move({ path }) {
    if (draftOf(workspace, path)) throw new Error("Save or cancel your edits first.");
    return askPath("Move or rename", "Move", path, async (to) => {
      await post(`${workspace.url}/move`, { from: path, to });
      tree.forget(path);
    });
  }

  async function removeEntry({ path, type }) {
    const recursive = type === "directory";
    const text = [
      h("code", fileName(path)),
      recursive ? " and everything in it" : "",
      " will be deleted.",
    ];
    const erase = () => remove(fileUrl(workspace, path), { recursive });
    if (
      !(await confirm(
        recursive ? "Delete this folder?" : "Delete this file?",
        text,
        "Delete",
        erase,
      ))
    )
      return;
    keepDraft(workspace, path, null);
    tree.forget(path);
    await show(parentOf(path));
  }

  const picker = h("input", {
    type: "file",
    multiple: true,
    hidden: true,
    onchange: () => receive([...picker.files]),
  });
  const uploading = iconButton("upload", "Upload files", () => picker.click());

  function receive(chosen) {
    const into = folder();
    picker.value = "";
    return busy(pane, async () => {
      const stored = [];
      for (const file of chosen) {
        if (await upload(workspace, into + file.name, file).catch(report))
          stored.push(into + file.name);
      }
      if (!stored.length) return;
      toast(`Uploaded ${count(stored.length, "file")}.`);
      await show(stored.at(-1));
    });
  }

  const dropping = {
    ondragover: (event) => !event.dataTransfer.types.includes("Files"), // false accepts the drop
    ondrop({ dataTransfer: { files: dropped, items } }) {
      if (!dropped.length) return true;
      if ([...items].some((item) => item.webkitGetAsEntry()?.isDirectory))
        toast("Drop files, not folders.", "bad");
      else receive([...dropped]);
      return false;
    },
  };
  const search = searchBox(
    "Find a file",
    debounced(() => tree.search(search.control.value.trim()), 150),
  );
  search.addEventListener(
    "keydown",
    (event) => event.key === "ArrowDown" && tree.rows.element.focus(),
  );
  tree.show(query.path ?? "");
  view(query.path);
  return h(
    ".split",
    mayWrite(workspace) ? dropping : {},
    h(
      "aside.pane",
      h(
        "header.bar.tight",
        h("h3.spread", "Files"),
        mayWrite(workspace) && [
          iconButton("newFile", "New file", newFile),
          iconButton("newFolder", "New folder", newFolder),
          uploading,
          picker,
        ],
        iconButton("refresh", "Refresh", () => show(tree.selected)),
      ),
      search,
      tree.rows.element,
    ),
    pane,
  );
}

const nothingChosen = (workspace) =>
  empty(
    "file",
    "No file is open",
    `Choose one in the tree${mayWrite(workspace) ? ", or drop files here to upload them" : ""}.`,
    !workspace.allow_subpaths.length &&
      button("Download everything", () => saveFolder(workspace, ""), { symbol: "download" }),
  );

/** Whether it was stored. */
async function upload(workspace, path, body) {
  const put = (headers) => send("PUT", artifactUrl(workspace, path), { body, headers });
  try {
    return Boolean(await put(ONLY_IF_NEW));
  } catch (error) {
    if (error.status !== 412) throw error;
    return confirm(
      "Replace this file?",
      [h("code", fileName(path)), " exists already."],
      "Replace",
      () => put(),
    );
  }
}
