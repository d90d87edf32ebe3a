// Unsaved edits. They outlast a change of page and a new sign-in, but not the browser's tab.

import { session } from "../lib/api.js";

const drafts = new Map();
const place = (workspace, path) => `${session.me?.key_id}/${workspace.workspace_id}/${path}`;

export const draftOf = (workspace, path) => drafts.get(place(workspace, path));
export const hasDraft = (workspace, path) => drafts.has(place(workspace, path));

export function keepDraft(workspace, path, draft) {
  if (draft) drafts.set(place(workspace, path), draft);
  else drafts.delete(place(workspace, path));
}

addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());
