// A shell in a session of its own. It runs on when the person looks at another page.

import { get, post, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { follow } from "../lib/events.js";
import { redraw } from "../lib/route.js";
import { badge, button, empty, report } from "../lib/ui.js";
import { askToEnd, forgetShell, keepShell, openSessions, shellIn } from "./sessions.js";

const PROMPT = String.raw`\[\e[32m\]\w\[\e[0m\] $ `;
const SHELL = `command -v bash >/dev/null && PS1='${PROMPT}' exec bash -i; exec sh -i`;
const MOST_AT_ONCE = 16_000;
const STATES = {
  online: ["Connected", "good"],
  offline: ["Reconnecting…", "warn"],
  ended: ["Ended", "plain"],
};

export async function terminalTab(workspace, { signal }) {
  if (!workspace.execution_enabled) {
    return empty(
      "terminal",
      "Commands are off here",
      "An admin can allow them in this workspace's policy.",
    );
  }
  const idle = async (state) =>
    h(".page.narrow", h(".card", state), await openSessions(workspace, signal));
  if (workspace.dlp_mode === "deny") {
    return idle(
      empty(
        "shield",
        "No terminal here",
        "This workspace withholds secrets, and a terminal's output cannot be masked.",
      ),
    );
  }
  const { openScreen } = await import("./screen.js");
  const root = h("section.pane");

  async function begin(shell) {
    const [place, state] = [h(".screen"), h("span")];
    const end = async () => (await askToEnd(shell.session)) && forget();
    const control = h(".actions");
    fill(
      root,
      h(
        "header.bar",
        h("h2", "Shell"),
        state,
        h("small.spread.clip", "Confined as an agent's commands are. Shift+Tab leaves it."),
        control,
      ),
      place,
    );
    await new Promise(requestAnimationFrame); // It is measured on the page.
    if (signal.aborted) return;
    const terminal = openScreen(place, signal);
    const mark = (name) => fill(state, badge(...STATES[name]));
    terminal.attachCustomKeyEventHandler((event) => !(event.key === "Tab" && event.shiftKey));
    terminal.focus();
    let last;
    try {
      const resumed = Boolean(shell);
      shell ??= await open(workspace, terminal);
      keepShell(workspace, shell);
      fill(control, button("End session", end, { kind: "wary" }));
      last = await connect(terminal, shell.command, resumed, mark, signal);
    } catch (error) {
      if (signal.aborted) return;
      last = error.message;
    }
    terminal.options.disableStdin = true;
    terminal.write(`\r\n\x1b[0;33m${last}\x1b[0m\x1b[?25l`);
    mark("ended");
    fill(control, button("Close", forget));
    forgetShell(workspace);
    // A session with no shell would hold one of the tenant's places until it timed out.
    if (shell) await remove(shell.session).catch(() => {});
  }

  function forget() {
    forgetShell(workspace);
    redraw();
  }

  const kept = shellIn(workspace);
  if (kept) begin(kept);
  else {
    const start = button("Start a session", () => void begin(null), { kind: "primary" });
    fill(
      root,
      await idle(
        empty(
          "terminal",
          "Open a terminal",
          "A shell in this workspace, under the same policy as its agents.",
          start,
        ),
      ),
    );
  }
  return root;
}

async function open(workspace, { rows, cols }) {
  const url = `${workspace.url}/sessions/${(await post(`${workspace.url}/sessions`)).session_id}`;
  try {
    const body = {
      command: SHELL,
      wait: false,
      pty: { rows, cols },
      env: { TERM: "xterm-256color" },
    };
    return {
      session: url,
      command: `${url}/commands/${(await post(`${url}/commands`, body)).command_id}`,
    };
  } catch (error) {
    await remove(url);
    throw error;
  }
}

/** Joins the terminal to the command until that ends, and says how it did. */
async function connect(terminal, url, resumed, mark, signal) {
  let [typed, sending, listening] = ["", false, !resumed];
  // Old output is played again, and the terminal would answer the queries in it a second time.
  for (const name of ["keydown", "paste", "input", "mousedown"]) {
    terminal.element.addEventListener(name, () => (listening = true), { capture: true });
  }
  // One request at a time, so that keys arrive in order.
  terminal.onData(async (data) => {
    if (listening) typed += data;
    if (sending) return;
    for (sending = true; typed;) {
      const [text] = typed.match(new RegExp(`^.{1,${MOST_AT_ONCE}}`, "su"));
      typed = typed.slice(text.length);
      await post(`${url}/input`, { text }).catch((error) => {
        typed = ""; // The rest of a line without its beginning is another command.
        report(error);
      });
    }
    sending = false;
  });
  const resize = ({ rows, cols }) => post(`${url}/resize`, { rows, cols }).catch(() => {});
  terminal.onResize(resize);
  if (resumed && (await get(url, {}, signal)).status === "running") resize(terminal);
  for await (const { name, data } of follow(`${url}/output`, signal)) {
    if (name in STATES) mark(name);
    else if (name === "exit")
      return data.status === "exited"
        ? `The shell exited with ${data.exit_code}.`
        : `The shell ended: ${data.status.replaceAll("_", " ")}.`;
    else {
      const text =
        name === "gap"
          ? `\r\n[${data.bytes} bytes of output were not kept]\r\n`
          : (data.text ?? "");
      await new Promise((written) => terminal.write(text, written));
    }
  }
}
