// One file's text, to read and to edit.

import { send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { confirm } from "../lib/forms.js";
import { button, toast } from "../lib/ui.js";
import { draftOf, keepDraft } from "./drafts.js";

const LINE_HEIGHT = 20;

/** A text area with line numbers. */
export function textView(text, label) {
  const numbers = h("pre", { ariaHidden: true });
  const area = h("textarea", {
    value: text,
    readOnly: true,
    spellcheck: false,
    wrap: "off",
    ariaLabel: label,
  });
  let lines;
  // Only the numbers in sight: all of them would take as long to lay out as the text.
  function number() {
    const first = Math.floor(area.scrollTop / LINE_HEIGHT);
    const length = Math.min(Math.ceil(screen.height / LINE_HEIGHT) * 2, lines - first);
    fill(numbers, Array.from({ length }, (_, i) => first + i + 1).join("\n"));
    numbers.style.translate = `0 ${first * LINE_HEIGHT - area.scrollTop}px`;
  }
  function recount() {
    lines = area.value.split("\n").length;
    numbers.style.width = `calc(${String(lines).length}ch + 20px)`;
    number();
  }
  area.addEventListener("input", recount);
  area.addEventListener("scroll", number);
  area.setSelectionRange(0, 0);
  recount();
  return { area, element: h(".editor", numbers, area) };
}

// A text area turns every line end into \n, so only a file with one kind can be put back as it was.
const lineEnds = (text) => [...new Set(text.match(/\r\n|\r|\n/g))];

export function whyNotEditable({ content, lossy }) {
  if (lossy)
    return "This file is not UTF-8, so some characters are replaced here. Saving would damage it.";
  if (lineEnds(content).length > 1)
    return "This file mixes kinds of line end, which editing it here would rewrite.";
}

/** The view, and the buttons that edit it. `file` has path, url, content and etag. */
export function editor(workspace, file, { onchange, onclose }) {
  const draft = draftOf(workspace, file.path);
  // A draft goes on from the version that it began with, so that a change since then is noticed.
  const base = draft?.base ?? file;
  const { area, element } = textView(draft?.text ?? file.content, "File content");
  const [lineEnd = "\n"] = lineEnds(base.content);
  const content = () => area.value.replaceAll("\n", lineEnd);
  const controls = h(".actions", button("Edit", begin, { symbol: "edit" }));

  function begin() {
    const saving = button("Save", save, { kind: "primary", title: "Ctrl+S" });
    fill(controls, button("Cancel", cancel), saving);
    area.readOnly = false;
    area.focus();
    area.oninput = () => {
      keepDraft(workspace, file.path, content() !== base.content && { base, text: area.value });
      onchange();
    };
    area.onkeydown = (event) => {
      if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      saving.click();
    };
  }

  function finish() {
    keepDraft(workspace, file.path, null);
    return onclose();
  }

  async function cancel() {
    const untouched = content() === base.content;
    if (
      untouched ||
      (await confirm(
        "Discard your edits?",
        "They have not been saved.",
        "Discard edits",
        undefined,
        "Keep editing",
      ))
    )
      await finish();
  }

  async function save() {
    const put = (headers) => send("PUT", file.url, { json: { content: content() }, headers });
    area.readOnly = true;
    try {
      await put({ "If-Match": base.etag });
    } catch (error) {
      if (error.status !== 412) throw error;
      const text =
        "Someone, or an agent, has changed or deleted it since you opened it. Saving replaces their version with yours.";
      if (!(await confirm("This file has changed", text, "Overwrite", () => put()))) return;
    } finally {
      area.readOnly = false;
    }
    toast("Saved.");
    await finish();
  }

  if (draft) begin();
  return { element, controls };
}
