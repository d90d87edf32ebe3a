import { can, get, getAll, listWorkspaces } from "../lib/api.js";
import { exact, h } from "../lib/dom.js";
import { asText, moment, shortId } from "../lib/format.js";
import { field, input, select } from "../lib/forms.js";
import { remember } from "../lib/route.js";
import { badge, button, empty, load, paged, pageHead, row, table } from "../lib/ui.js";

const AUDIT = "/v1/audit";
const OUTCOMES = { allowed: "good", refused: "warn", failed: "bad" };
let actions;

/** The server's own vocabulary, so that the filter cannot fall behind it. */
async function listActions(signal) {
  actions ??= (await get("/openapi.json", {}, signal)).paths[AUDIT].get.parameters.find(
    ({ name }) => name === "action",
  ).schema.enum;
  return actions;
}

export async function auditPage({ query, signal }) {
  const [known, workspaces, keys] = await Promise.all([
    listActions(signal),
    listWorkspaces(signal),
    can("keys") ? getAll("/v1/keys", {}, signal) : [],
  ]);
  const workspaceNames = workspaces.map((each) => [each.workspace_id, each.label]);
  const keyNames = keys.map((each) => [each.key_id, each.label]);
  const names = new Map([...workspaceNames, ...keyNames]);
  const twice = (words) => words.map((word) => [word, word]);
  const pick = (label, name, options) => {
    // A link may name something that is revoked by now.
    const linked = query[name] && !new Map(options).has(query[name]) ? twice([query[name]]) : [];
    return field(label, select(name, [["", "Any"], ...options, ...linked], query[name]));
  };
  const when = (label, name) =>
    field(label, input(name, { type: "datetime-local", value: query[name] }));
  const filters = h(
    "form.filters",
    { onchange: show, onsubmit: (event) => event.preventDefault() },
    pick("Action", "action", twice(known)),
    pick("Outcome", "outcome", twice(Object.keys(OUTCOMES))),
    pick("Workspace", "workspace_id", workspaceNames),
    pick("Key", "key_id", keyNames),
    when("From", "since"),
    when("Until", "until"),
  );
  const results = h("div");

  function show() {
    const chosen = Object.fromEntries(new FormData(filters));
    remember(chosen);
    for (const name of ["since", "until"]) chosen[name] &&= new Date(chosen[name]).toISOString();
    return load(results, async () => {
      const body = h("tbody");
      const more = await paged(body, AUDIT, chosen, signal, (event) => eventRow(event, names));
      if (!more)
        return h(".card", empty("audit", "No events match", "Widen the filters to see more."));
      return [table(["Time", "Action", "Outcome", "Key", "Workspace", "Detail"], body), more];
    });
  }

  show();
  return h(
    ".page",
    pageHead(
      "Audit log",
      "Who did, or was refused, what. It never holds content or secrets.",
      button("Refresh", show, { symbol: "refresh" }),
    ),
    filters,
    results,
  );
}

function eventRow(event, names) {
  const named = (id) => names.get(id) ?? shortId(id);
  const detail = Object.entries(event.detail).map(([name, value]) =>
    h(
      "span",
      h("span.muted", `${name} `),
      exact(names.get(value) ?? [value].flat().map(asText).join(", ")),
    ),
  );
  return row(
    h("span.muted.whole", moment(event.at)),
    h("b.whole", event.action),
    badge(event.outcome, OUTCOMES[event.outcome]),
    event.key_id ? named(event.key_id) : h("span.muted.whole", "Operator"),
    event.workspace_id && named(event.workspace_id),
    h(".detail.mono", detail),
  );
}
