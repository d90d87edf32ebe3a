// The parts that pages share, with their empty, loading and error states.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

const TOAST_MILLISECONDS = 5000;

export function toast(message, tone = "good") {
  const close = iconButton("close", "Dismiss", () => note.remove());
  const note = h(
    `.toast.${tone}`,
    icon(tone === "bad" ? "alert" : "check"),
    h("p", message),
    close,
  );
  document.getElementById("toasts").append(note);
  if (tone !== "bad") setTimeout(() => note.remove(), TOAST_MILLISECONDS);
}

export function report(error) {
  if (error.name !== "AbortError" && error.status !== 401) toast(error.message, "bad");
}

/** Runs one action at a time for a control. It is not disabled, which would drop the focus. */
export async function busy(control, action) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  try {
    await action();
  } finally {
    control.ariaBusy = null;
  }
}

/** `kind` is "primary", "danger" or "quiet". If the action fails, a toast says why. */
export function button(label, action, { kind, symbol, ...attributes } = {}) {
  const onclick = () => busy(control, action).catch(report);
  const selector = kind ? `button.button.${kind}` : "button.button";
  const control = h(
    selector,
    { type: "button", onclick, ...attributes },
    symbol && icon(symbol),
    label,
  );
  return control;
}

export const iconButton = (symbol, title, action) =>
  button("", action, { kind: "quiet.square", symbol, title, ariaLabel: title });

export const copyButton = (title, text) =>
  iconButton("copy", title, async () => {
    if (!navigator.clipboard) throw new Error("Copying needs HTTPS. Select the text instead.");
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  });

export const badge = (text, tone = "plain", title = null) =>
  h(`span.badge.${tone}`, { title }, text);

export const notice = (tone, ...content) =>
  h(
    `.notice.${tone}`,
    { role: tone === "bad" ? "alert" : null },
    icon(tone === "plain" ? "info" : "alert"),
    h("div", content),
  );

export const empty = (symbol, title, text, ...actions) =>
  h(
    ".empty",
    h(".emblem", icon(symbol)),
    h("h2", title),
    text && h("p", text),
    h(".actions", actions),
  );

export function failure(error, retry) {
  const title = { 403: "Not allowed", 404: "Not found" }[error.status] ?? "That did not load";
  const state = empty("alert", title, error.message, button("Try again", retry));
  return Object.assign(state, { role: "alert" });
}

export const skeleton = () =>
  h(".skeleton", { role: "status", ariaLabel: "Loading" }, h("i"), h("i"), h("i"));

const latest = new WeakMap();

/** Fills `place` with what `make` returns. Of loads that overlap, the last one begun is shown. */
export async function load(place, make, { quietly = false } = {}) {
  const mine = Symbol();
  latest.set(place, mine);
  if (!quietly || !place.firstChild) fill(place, skeleton());
  let content;
  try {
    content = await make();
  } catch (error) {
    if (error.name === "AbortError") return;
    content = failure(error, () => load(place, make));
  }
  if (latest.get(place) === mine) fill(place, content);
}

export const pageHead = (title, text, ...actions) =>
  h("header.page-head", h("div", h("h1", title), h("p", text)), h(".actions", actions));

export const table = (headings, body) =>
  h(
    ".card.table",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          headings.map((text) => h("th", text)),
        ),
      ),
      body,
    ),
  );

export const row = (...cells) =>
  h(
    "tr",
    cells.map((cell) => h("td", cell)),
  );

/** Appends a list's first page to `list`. Returns null if it is empty, or the button for more. */
export async function paged(list, url, query, signal, render) {
  let cursor = null;
  const more = h(".more", button("Show more", next));
  async function next() {
    const page = await get(url, { ...query, cursor }, signal);
    list.append(...page.items.map(render));
    cursor = page.next_cursor;
    more.hidden = !cursor;
  }
  await next();
  return list.firstChild || cursor ? more : null;
}

/** Of the buttons in `place`, marks the one with this value as the one on show. */
export function markCurrent(place, value) {
  for (const each of place.querySelectorAll("button[value]")) {
    each.ariaCurrent = each.value === value ? "true" : null;
  }
}

export const searchBox = (label, oninput) =>
  h(
    "label.search",
    icon("search"),
    h("input", { type: "search", placeholder: label, ariaLabel: label, oninput }),
    h("kbd", "/"),
  );

/** Fills `list` with `items`, so many at a time, and returns it. */
export function inBatches(list, items, batch, render, from = 0) {
  const end = from + batch;
  list.append(...items.slice(from, end).map((item, i) => render(item, from + i)));
  if (end < items.length) {
    const more = h(
      ".more",
      button(`Show more (${(items.length - end).toLocaleString("en")} left)`, () => {
        more.remove();
        inBatches(list, items, batch, render, end);
      }),
    );
    list.append(more);
  }
  return list;
}

/** Repeats `action` while the page is in sight. A turn that fails is left to the next one. */
export async function every(milliseconds, signal, action) {
  while (true) {
    await new Promise((resume) => setTimeout(resume, milliseconds));
    if (signal.aborted) return;
    if (!document.hidden) await action().catch(() => {});
  }
}
