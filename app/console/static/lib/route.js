// The place in the console is the URL's fragment: #/workspaces/ID/files?path=src/main.py

import { withQuery } from "./api.js";

export const link = (path, query) => withQuery(`#/${path}`, query);

export function here() {
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  // Parts become parts of API addresses, so a crafted link gets no further than an id.
  const parts = path.split("/").map((part) => part.replace(/[^\w-]/g, ""));
  return { parts, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function go(path, query) {
  location.hash = link(path, query);
}

/** Notes a page's state in the address, without drawing the page again. */
export const remember = (query) =>
  history.replaceState(null, "", link(here().parts.join("/"), query));

export const redraw = () => dispatchEvent(new HashChangeEvent("hashchange"));
