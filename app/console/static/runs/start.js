import { can, getAll, listWorkspaces, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask, choice, field, input, select } from "../lib/forms.js";

/** Asks for a task and an agent, which may be new. Resolves to the run, or to null. */
export async function startRun(workspace, signal) {
  const [agents, workspaces] = await Promise.all([
    getAll("/v1/agents", {}, signal),
    workspace ? [] : listWorkspaces(signal),
  ]);
  const named = ({ agent_id, name, config }) => [
    agent_id,
    config.auto_approve ? `${name} (runs commands without asking)` : name,
  ];
  const definition = h(
    "fieldset.fields",
    field(
      "Name of the new agent",
      input("name", { required: true, maxLength: 255, value: "Assistant" }),
    ),
    field(
      "Instructions",
      h("textarea", { name: "instructions", rows: 2 }),
      "Optional. They hold for all of this agent's runs.",
    ),
    can("execute") &&
      choice(
        { name: "auto_approve" },
        "Run commands without asking",
        "They are still confined by the workspace's policy.",
      ),
  );
  const onchange = () => (definition.hidden = definition.disabled = Boolean(agent.value));
  // An agent that asks first is the one on offer.
  const offered = agents.find(({ config }) => !config.auto_approve)?.agent_id ?? "";
  const agent = select("agent", [...agents.map(named), ["", "A new agent…"]], offered, {
    onchange,
  });
  onchange();
  const fields = [
    field(
      "Task",
      h("textarea", {
        name: "input",
        rows: 4,
        required: true,
        placeholder: "Find out why the tests fail, and fix it.",
      }),
    ),
    !workspace &&
      field(
        "Workspace",
        select("workspace", [
          ...workspaces.map((each) => [each.workspace_id, each.label]),
          ["", "The agent's own, if it has one"],
        ]),
      ),
    field("Agent", agent),
    definition,
  ];
  let run = null;
  async function submit(data) {
    if (!agent.value) {
      const config = {
        instructions: data.get("instructions") || null,
        auto_approve: data.has("auto_approve"),
      };
      const [value, text] = named(await post("/v1/agents", { name: data.get("name"), config }));
      // If the run is refused, a second try uses this agent and makes no other.
      agent.prepend(h("option", { value }, text));
      agent.value = value;
      onchange();
    }
    const workspace_id = workspace?.workspace_id ?? (data.get("workspace") || null);
    run = await post(`/v1/agents/${agent.value}/runs`, { input: data.get("input"), workspace_id });
  }
  await ask("New run", fields, { action: "Start run", submit });
  return run;
}
