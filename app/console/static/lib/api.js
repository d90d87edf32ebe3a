// Requests to the public API, as the signed-in key and the chosen tenant.

export const SIGN_IN = "/v1/auth/session";
export const ADMIN = "/v1/m/sessions/workspaces";

export const session = { me: null, tenantId: null };

const SCOPES = {
  read: "workspace:read",
  write: "workspace:write",
  execute: "workspace:execute",
  review: "workspace:review",
  admin: "sessions:workspace:admin",
  ai: "ai:answer",
  keys: "keys:manage",
  audit: "audit:read",
};

export const can = (what) => session.me.scopes.includes(SCOPES[what]);
export const canManageWorkspaces = () => can("admin") && !session.me.workspace_ids;

export class ApiError extends Error {
  constructor(status, { code, message, details }) {
    super(message);
    Object.assign(this, { status, code, details });
  }
}

export function withQuery(url, query = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `${url}?${new URLSearchParams(given)}` : url;
}

/** A workspace's path as part of a URL. */
export function encodePath(path) {
  const names = path.split("/");
  // The browser would resolve these, and the request would reach another route.
  if (names.some((name) => name === "." || name === "..")) {
    throw new Error("A path cannot have “.” or “..” in it. Give it from the workspace's root.");
  }
  return names.map(encodeURIComponent).join("/");
}

/** The response if it is a success. Otherwise throws the API's own message. */
export async function send(method, url, { query, json, headers, ...options } = {}) {
  const request = new Request(withQuery(url, query), {
    method,
    body: json && JSON.stringify(json),
    headers: {
      ...(session.me && { "X-CSRF-Token": session.me.csrf_token }),
      ...(session.me && { "X-Olivares-Tenant": session.tenantId }),
      ...(json && { "Content-Type": "application/json" }),
      ...headers,
    },
    ...options,
  });
  const response = await fetch(request).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new ApiError(0, { message: "Paddock did not answer. Check that it is running." });
  });
  if (response.ok) return response;
  const fromAProxy = { error: { message: `The server answered ${response.status}.` } };
  const { error } = await response.json().catch(() => fromAProxy);
  // The second means that another tab has signed in with another key.
  if (session.me && (response.status === 401 || error.code === "csrf_failed")) {
    dispatchEvent(new Event("session-lost"));
  }
  throw new ApiError(response.status, error);
}

export async function call(method, url, options) {
  const response = await send(method, url, options);
  return response.status === 204 ? null : response.json();
}

export const get = (url, query, signal) => call("GET", url, { query, signal });
export const post = (url, json = {}) => call("POST", url, { json });
export const remove = (url, query) => call("DELETE", url, { query });

/** The items of every page of a list. */
export async function getAll(url, query, signal) {
  const items = [];
  let cursor = null;
  do {
    const page = await get(url, { ...query, cursor }, signal);
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}

/** Those that this key may list: with host paths for an admin. */
export async function listWorkspaces(signal) {
  if (!can("admin") && !can("read")) return [];
  const found = await getAll(can("admin") ? ADMIN : "/v1/workspaces", {}, signal);
  return found.sort((a, b) => a.label.localeCompare(b.label));
}

/** Through fetch, because a link cannot name the tenant or show a refusal. */
export async function download(url, query, name) {
  const bytes = await (await send("GET", url, { query })).blob();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}
