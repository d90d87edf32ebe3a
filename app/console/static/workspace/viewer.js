// What the pane beside the tree shows for an entry.

import { download, encodePath, get, send } from "../lib/api.js";
import { fileName, h } from "../lib/dom.js";
import { ago, baseName, size } from "../lib/format.js";
import { dlpLabels } from "../lib/labels.js";
import { button, empty, iconButton, load, notice } from "../lib/ui.js";
import { draftOf } from "./drafts.js";
import { editor, textView, whyNotEditable } from "./editor.js";
import { mayDelete, mayWrite } from "./powers.js";

const MOST_SHOWN = 1_000_000;
// Never SVG: opened from its blob address, it would be a document of our origin.
const BITMAPS = new Map(
  Object.entries({ png: "png", jpg: "jpeg", jpeg: "jpeg", gif: "gif", webp: "webp" }),
);

/** `files` is the tab's own: see files.js. */
export async function viewer(files, path) {
  const { workspace, signal } = files;
  const entry = await get(`${workspace.url}/stat`, { path }, signal).catch((error) => {
    // Edits to a file that has been deleted meanwhile can still be saved.
    if (error.status !== 404 || !draftOf(workspace, path)) throw error;
    return { path, type: "file", size: 0 };
  });
  const inGit = path.toLowerCase().split("/").includes(".git");
  const { body, labels, controls, withheld } = await contents(
    files,
    entry,
    mayWrite(workspace) && !inGit,
  );
  const save = () => download(artifactUrl(workspace, path), {}, baseName(path));
  return [
    h(
      "header.bar",
      h("h2.clip", { title: path }, fileName(path)),
      dlpLabels(labels),
      h(
        "small.spread",
        entry.type === "file" && `${size(entry.size)} · `,
        entry.modified_at && ago(entry.modified_at),
      ),
      entry.type === "file" && !withheld && iconButton("download", "Download", save),
      entry.type === "directory" &&
        iconButton("download", "Download as tar.gz", () => saveFolder(workspace, path)),
      mayDelete(workspace) &&
        !inGit && [
          entry.type !== "symlink" && iconButton("move", "Move or rename", () => files.move(entry)),
          iconButton("trash", "Delete", () => files.remove(entry)),
        ],
      controls,
    ),
    body,
  ];
}

export const saveFolder = (workspace, path) =>
  download(`${workspace.url}/archive`, { path }, `${baseName(path) || workspace.label}.tar.gz`);

export const artifactUrl = (workspace, path) => `${workspace.url}/artifacts/${encodePath(path)}`;
export const fileUrl = (workspace, path) => `${workspace.url}/files/${encodePath(path)}`;

async function contents(files, entry, writable) {
  if (entry.type === "directory") {
    return {
      body: empty(
        "folder",
        "Folder",
        writable && "New files, uploads and files dropped on this page go here.",
      ),
    };
  }
  if (entry.type === "symlink") {
    return {
      body: empty("link", "Symbolic link", [
        "It points to ",
        h("code", fileName(entry.target ?? "")),
        ". Paddock never follows links.",
      ]),
    };
  }
  if (entry.type !== "file")
    return { body: empty("alert", "Special file", "A pipe, socket or device cannot be read.") };
  const bitmap = BITMAPS.get(entry.path.split(".").pop().toLowerCase());
  try {
    if (bitmap && entry.size <= files.workspace.max_read_bytes)
      return await picture(files, entry, bitmap);
    return await text(files, entry, writable);
  } catch (error) {
    if (error.code !== "dlp_denied") throw error;
    const labels = error.details.classes.map((name) => ({ class: name, rule: name, count: 1 }));
    return {
      labels,
      withheld: true,
      body: empty("shield", "Withheld by this workspace's policy", error.message),
    };
  }
}

async function picture({ workspace, signal }, entry, type) {
  const bytes = await (await send("GET", artifactUrl(workspace, entry.path), { signal })).blob();
  const image = h("img", {
    alt: entry.path,
    src: URL.createObjectURL(new Blob([bytes], { type: `image/${type}` })),
  });
  const body = await image.decode().then(() => h(".picture", image), binary);
  URL.revokeObjectURL(image.src);
  return { body };
}

const binary = () => empty("file", "Binary file", "It cannot be shown here. Download it instead.");

async function text(files, entry, writable) {
  const { workspace, signal } = files;
  const [url, length] = [
    fileUrl(workspace, entry.path),
    Math.min(workspace.max_read_bytes, MOST_SHOWN),
  ];
  let file = draftOf(workspace, entry.path)?.base;
  if (!file) {
    const response = await send("GET", url, { query: { length }, signal });
    file = { ...(await response.json()), url, etag: response.headers.get("ETag") };
  }
  const labels = file.sensitivity;
  if (file.content.includes("\0")) return { labels, body: binary() };
  if (file.size > length) return { labels, body: inParts(file, length, signal) };
  const obstacle = whyNotEditable(file);
  if (obstacle || !writable) {
    return {
      labels,
      body: [
        (writable || file.lossy) && notice("warn", obstacle),
        textView(file.content, "File content").element,
      ],
    };
  }
  const { element, controls } = editor(workspace, file, {
    onchange: files.edited,
    onclose: () => files.show(entry.path),
  });
  return { labels, controls, body: element };
}

function inParts(file, length, signal) {
  const [place, parts] = [h(".pane"), Math.ceil(file.size / length)];
  const show = (part) =>
    load(place, async () => {
      const { content } = part
        ? await get(file.url, { offset: part * length, length }, signal)
        : file;
      return [
        h(
          ".bar",
          h(
            "small.spread",
            `Too large to show at once or to edit. Part ${part + 1} of ${parts}; lines are counted within it.`,
          ),
          button("Previous", () => show(part - 1), { disabled: part === 0 }),
          button("Next", () => show(part + 1), { disabled: part === parts - 1 }),
        ),
        textView(content, "File content").element,
      ];
    });
  show(0);
  return place;
}
