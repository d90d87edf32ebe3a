// The file tree, which also shows what a search by name finds.

import { get } from "../lib/api.js";
import { fileName, h } from "../lib/dom.js";
import { baseName, parentOf } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { Rows } from "../lib/rows.js";
import { hasDraft } from "./drafts.js";

const PAGE = 1000;
const MOST_FOUND = 500;
const ICONS = { directory: "folder", symlink: "link" };
const NAMES = new Intl.Collator(undefined, { numeric: true });

const isFolder = (entry) => entry.type === "directory";
const foldersFirst = (a, b) => isFolder(b) - isFolder(a) || NAMES.compare(a.path, b.path);

export class Tree {
  selected = null;
  #levels = new Map(); // of open folders: path → {entries, note}
  #found = null; // a search's level, shown in their place
  #at = 0;

  constructor(workspace, signal, onselect) {
    Object.assign(this, { workspace, signal, onselect });
    const attributes = {
      role: "tree",
      ariaLabel: "Files",
      tabIndex: 0,
      onkeydown: (event) => this.#press(event),
    };
    this.rows = new Rows(attributes, (row, index) => this.#render(row, index));
  }

  /** Opens the folders down to `path`, reads all open ones afresh, and selects it. */
  async show(path) {
    this.selected = path;
    const folders = new Set(["", ...this.#levels.keys()]);
    for (let above = parentOf(path); above; above = parentOf(above)) folders.add(above);
    await Promise.all([...folders].map((folder) => this.#open(folder)));
    this.#moveTo(this.rows.items.findIndex((row) => row.path === this.selected));
  }

  async search(q) {
    const found = (this.#found = q ? { entries: [], note: "Searching…" } : null);
    this.#at = 0;
    this.draw();
    if (!found) return;
    await this.#read(found, "files", { q, limit: MOST_FOUND }, (page) => {
      const more = page.next_cursor && "There may be more. Type more of the name.";
      return more || (page.items.length ? null : "No file has that in its path.");
    });
    this.draw();
  }

  /** Closes a folder that is gone, and all in it. */
  forget(path) {
    for (const open of this.#levels.keys()) {
      if (`${open}/`.startsWith(`${path}/`)) this.#levels.delete(open);
    }
  }

  draw() {
    const flatten = ({ entries, note }, depth) => [
      ...entries.flatMap((entry) => {
        const inner = isFolder(entry) && this.#levels.get(entry.path);
        return [{ ...entry, depth }, ...(inner ? flatten(inner, depth + 1) : [])];
      }),
      ...(note ? [{ note, depth }] : []),
    ];
    this.rows.refresh(flatten(this.#found ?? this.#levels.get(""), 0));
  }

  async #open(path) {
    const level = { entries: [], note: "Loading…" };
    // One that is open already keeps its old entries until the new ones are all here.
    if (!this.#levels.has(path)) this.#levels.set(path, level);
    let cursor = null;
    do {
      this.draw();
      cursor = await this.#read(level, "tree", { path, cursor, limit: PAGE }, (page) => {
        if (page.next_cursor) return "Loading more…";
        if (page.truncated) return "Too many entries to list them all.";
        return level.entries.length ? null : "Empty";
      });
      level.entries.sort(foldersFirst);
    } while (cursor && this.#levels.has(path));
    if (this.#levels.has(path)) this.#levels.set(path, level);
    this.draw();
  }

  async #read(level, route, query, noteFor) {
    try {
      const page = await get(`${this.workspace.url}/${route}`, query, this.signal);
      level.entries.push(...page.items);
      level.note = noteFor(page);
      return page.next_cursor;
    } catch (error) {
      level.note = error.message;
    }
  }

  #toggle(path) {
    if (!this.#levels.has(path)) return this.#open(path);
    this.forget(path);
    this.draw();
  }

  #choose(index) {
    const row = this.rows.items[index];
    if (!row?.path) return;
    this.selected = row.path;
    this.#moveTo(index);
    if (isFolder(row)) this.#toggle(row.path);
    this.onselect(row.path);
  }

  #moveTo(index) {
    this.#at = Math.max(Math.min(index, this.rows.items.length - 1), 0);
    this.rows.reveal(this.#at);
    this.rows.element.setAttribute("aria-activedescendant", `entry-${this.#at}`);
  }

  #press(event) {
    const [at, { items, inSight }] = [this.#at, this.rows];
    const row = items[at] ?? {};
    const open = this.#levels.has(row.path);
    const parent = () => items.findLastIndex((each, i) => i < at && each.depth < row.depth);
    const targets = {
      ArrowDown: at + 1,
      ArrowUp: at - 1,
      PageDown: at + inSight,
      PageUp: at - inSight,
      Home: 0,
      End: Infinity,
    };
    if (event.key in targets) this.#moveTo(targets[event.key]);
    else if (event.key === "Enter" || event.key === " ") this.#choose(at);
    else if (event.key === "ArrowRight")
      open ? this.#moveTo(at + 1) : isFolder(row) && this.#toggle(row.path);
    else if (event.key === "ArrowLeft")
      open ? this.#toggle(row.path) : row.depth && this.#moveTo(parent());
    else return;
    event.preventDefault();
  }

  #render(row, index) {
    const common = { id: `entry-${index}`, role: "treeitem", ariaLevel: row.depth + 1 };
    const element = row.note
      ? h(".entry.note", { ...common, title: row.note }, h("span.clip", row.note))
      : h(
          ".entry",
          {
            ...common,
            title: row.path,
            ariaSelected: row.path === this.selected,
            ariaExpanded: isFolder(row) ? this.#levels.has(row.path) : null,
            onclick: () => this.#choose(index),
          },
          icon("chevron"),
          icon(ICONS[row.type] ?? "file"),
          h(
            "span.clip",
            fileName(baseName(row.path)),
            this.#found && h("span.where", fileName(parentOf(row.path))),
          ),
          hasDraft(this.workspace, row.path) && h("i.dot", { title: "Unsaved changes" }),
        );
    element.classList.toggle("at", index === this.#at);
    element.style.setProperty("--depth", row.depth);
    return element;
  }
}
