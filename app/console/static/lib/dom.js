// The only way that the console makes elements. A string child is always a text node.

/** h("button.primary", {onclick}, "Save"). Children that are null, false or "" are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) continue;
    if (name in element && name !== "list") element[name] = value;
    else element.setAttribute(name, value);
  }
  return fill(element, rest);
}

export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity)) if (child || child === 0) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

// Controls, and characters that take no room or reorder their neighbours. Persian, Hindi and emoji
// need joiners, so those count only after ASCII.
const HIDING = String.raw`[^\P{Cf}\p{Join_Control}]|(?<!\P{ASCII})\p{Join_Control}|\p{Zl}|\p{Zp}`;
const UNSEEN = new RegExp(String.raw`([^\P{Cc}\t\n]|${HIDING})`, "u");
const UNSEEN_IN_A_NAME = new RegExp(String.raw`(\p{Cc}|${HIDING})`, "u");
const MOST_ELEMENTS = 100; // A text of nothing but controls would freeze the page.

function marked(text, pattern) {
  const code = (character) => character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  const parts = text.split(pattern);
  const spelled = parts.map((part, i) => (i % 2 ? `U+${code(part)}` : part));
  if (parts.length > MOST_ELEMENTS) return spelled.join("");
  return spelled.map((part, i) => (i % 2 ? h("span.unseen", part) : part));
}

/** Text that a person has to judge, with whatever could disguise it spelled out. */
export const exact = (text) => marked(text, UNSEEN);

export const fileName = (path) => h("bdi.name", { dir: "ltr" }, marked(path, UNSEEN_IN_A_NAME));

export function debounced(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
