import { get, session, SIGN_IN } from "./lib/api.js";
import { fill } from "./lib/dom.js";
import { failure } from "./lib/ui.js";
import { applyTheme, shell } from "./pages/shell.js";
import { signIn } from "./pages/sign_in.js";

const app = document.getElementById("app");
let signedIn = new AbortController();

function enter(me) {
  const known = me.tenants.find((tenant) => tenant.tenant_id === localStorage.tenant);
  Object.assign(session, { me, tenantId: (known ?? me.tenants[0]).tenant_id });
  signedIn = new AbortController();
  fill(app, shell(signedIn.signal));
}

async function start(reason) {
  signedIn.abort();
  session.me = null;
  for (const dialog of document.querySelectorAll("dialog")) dialog.remove();
  try {
    enter(await get(SIGN_IN));
  } catch (error) {
    fill(app, error.status === 401 ? signIn(enter, reason) : failure(error, start));
    app.querySelector("input")?.focus();
  }
}

addEventListener("session-lost", () => start("Your session has ended, or its key was revoked."));
addEventListener("keydown", (event) => {
  const search = app.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.closest("input, textarea, select, dialog")) {
    event.preventDefault();
    search.focus();
  }
});
applyTheme();
start();
