// What this key may do in a workspace, so that nothing is offered only to be refused.

import { can } from "../lib/api.js";

export const mayWrite = (workspace) => can("write") && workspace.mount_mode !== "ro";
export const mayDelete = (workspace) => can("write") && workspace.mount_mode === "rw";
export const mayReview = (workspace) => can("review") && workspace.mount_mode !== "ro";
