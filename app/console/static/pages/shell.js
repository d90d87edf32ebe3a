// The frame around every page, and which page an address means.

import { can, remove, session, SIGN_IN } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { shortId } from "../lib/format.js";
import { field, select } from "../lib/forms.js";
import { icon } from "../lib/icons.js";
import { here, link, redraw } from "../lib/route.js";
import { button, empty, load } from "../lib/ui.js";
import { runsPage } from "../runs/page.js";
import { workspacePage } from "../workspace/page.js";
import { endAllShells } from "../workspace/sessions.js";
import { auditPage } from "./audit.js";
import { keysPage } from "./keys.js";
import { brand } from "./sign_in.js";
import { workspacesPage } from "./workspaces.js";

const SECTIONS = [
  {
    path: "workspaces",
    title: "Workspaces",
    symbol: "box",
    needs: ["read", "admin"],
    list: workspacesPage,
    one: workspacePage,
  },
  { path: "runs", title: "Agent runs", symbol: "agent", needs: ["ai"], list: runsPage },
  { path: "keys", title: "Keys", symbol: "key", needs: ["keys"], list: keysPage },
  { path: "audit", title: "Audit log", symbol: "audit", needs: ["audit"], list: auditPage },
];
const THEMES = ["system", "light", "dark"];

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.theme ?? THEMES[0];
}

export function shell(signedIn) {
  const sections = SECTIONS.filter((section) => section.needs.some(can));
  const nav = h("nav", { ariaLabel: "Sections" });
  const main = h("main", { tabIndex: -1 });
  let visit = new AbortController();

  async function draw() {
    visit.abort();
    visit = new AbortController();
    const signal = AbortSignal.any([visit.signal, signedIn]);
    const {
      parts: [path, id, tab],
      query,
    } = here();
    const section = path ? sections.find((each) => each.path === path) : sections[0];
    const page = (id ? section?.one : section?.list) ?? nowhere;
    document.title = section ? `${section.title} · Paddock` : "Paddock";
    fill(
      nav,
      sections.map((each) =>
        h(
          "a",
          { href: link(each.path), ariaCurrent: each === section ? "page" : null },
          icon(each.symbol),
          each.title,
        ),
      ),
    );
    const fromTab = document.activeElement.closest(".tabs");
    await load(main, () => page({ id, tab, query, signal }), { quietly: Boolean(tab) });
    if (document.activeElement === document.body) {
      ((fromTab && main.querySelector(".tabs [aria-current]")) || main).focus({
        preventScroll: true,
      });
    }
  }

  addEventListener("hashchange", draw, { signal: signedIn });
  draw();
  return h(
    ".shell",
    h("button.button.skip", { onclick: () => main.focus() }, "Skip to content"),
    h("header.sidebar", brand(), tenantSwitch(), nav, footer()),
    main,
  );
}

const nowhere = () =>
  empty(
    "lock",
    "Nothing to show here",
    `There is no such page, or it needs a scope that this key lacks. It has ${session.me.scopes.join(", ")}.`,
  );

function tenantSwitch() {
  const { tenants } = session.me;
  if (tenants.length === 1) return h(".tenant", h("small", "Tenant"), h("b.clip", tenants[0].name));
  const onchange = ({ target }) => {
    localStorage.tenant = session.tenantId = target.value;
    history.pushState(null, "", link(here().parts[0]));
    redraw();
  };
  const options = tenants.map((tenant) => [tenant.tenant_id, tenant.name]);
  return field("Tenant", select("tenant", options, session.tenantId, { onchange }));
}

function footer() {
  const current = () => document.documentElement.dataset.theme;
  const label = h("span", `Theme: ${current()}`);
  function nextTheme() {
    localStorage.theme = THEMES[(THEMES.indexOf(current()) + 1) % THEMES.length];
    applyTheme();
    fill(label, `Theme: ${current()}`);
  }
  async function signOut() {
    await endAllShells();
    await remove(SIGN_IN);
    location.replace("/console");
  }
  return h(
    "footer",
    h(
      "a.button.quiet",
      { href: "/docs", target: "_blank" },
      icon("book"),
      h("span", "API reference"),
    ),
    button(label, nextTheme, { kind: "quiet", symbol: "theme" }),
    button(h("span", "Sign out"), signOut, { kind: "quiet", symbol: "leave" }),
    h("small", "Signed in with key ", shortId(session.me.key_id)),
  );
}
