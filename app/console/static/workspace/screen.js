// xterm.js, made to work under a policy that forbids inline styles.

import { FitAddon } from "../vendor/addon-fit.min.mjs";
import { Terminal } from "../vendor/xterm.min.mjs";

const THEME = {
  background: "#0b0e0d",
  foreground: "#dbe2de",
  cursor: "#4cc98c",
  selectionBackground: "#2d4a3c",
  black: "#1c2120",
  red: "#f5857f",
  green: "#4cc98c",
  yellow: "#e9b553",
  blue: "#7db2f7",
  magenta: "#cf9cf2",
  cyan: "#62cfd3",
  white: "#dbe2de",
  brightBlack: "#77837d",
  brightRed: "#ffa39e",
  brightGreen: "#7be3af",
  brightYellow: "#f7d286",
  brightBlue: "#a3caff",
  brightMagenta: "#e2bdfa",
  brightCyan: "#92e6e9",
  brightWhite: "#ffffff",
};

/**
 * xterm writes <style> elements and style attributes, and takes no nonce. Until `signal` aborts,
 * the elements that it makes pass both to the CSSOM, which the policy leaves to our scripts.
 */
function styleByScript(signal) {
  const create = Document.prototype.createElement.bind(document);
  document.createElement = (tag) => {
    const element = create(tag === "style" ? "template" : tag);
    if (tag === "span") element.setAttribute = setAttribute;
    if (tag === "style") {
      const sheet = new CSSStyleSheet();
      document.adoptedStyleSheets.push(sheet);
      Object.defineProperty(element, "textContent", { set: sheet.replaceSync.bind(sheet) });
    }
    return element;
  };
  signal.addEventListener("abort", () => {
    delete document.createElement;
    document.adoptedStyleSheets = [];
  });
}

function setAttribute(name, value) {
  if (name === "style") this.style.cssText = value;
  else Element.prototype.setAttribute.call(this, name, value);
}

/** A terminal that fills `place`, which must be on the page, until `signal` aborts. */
export function openScreen(place, signal) {
  styleByScript(signal);
  const terminal = new Terminal({
    theme: THEME,
    fontFamily: getComputedStyle(place).getPropertyValue("--mono"),
    fontSize: 13,
    lineHeight: 1.2,
    scrollback: 10_000,
    linkHandler: { activate() {} }, // A command's output does not get to send anyone anywhere.
  });
  const fitting = new FitAddon();
  terminal.loadAddon(fitting);
  terminal.open(place);
  fitting.fit();
  const observer = new ResizeObserver(() => fitting.fit());
  observer.observe(place);
  signal.addEventListener("abort", () => {
    observer.disconnect();
    terminal.dispose();
  });
  return terminal;
}
