import { call, SIGN_IN } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, form, input } from "../lib/forms.js";
import { notice } from "../lib/ui.js";

export const brand = () =>
  h(".brand", h("img", { src: "/console/logo.svg", alt: "" }), h("span", "Paddock"));

export function signIn(enter, reason) {
  async function submit(data) {
    const key = data.get("key").trim();
    if (!/^[!-~]+$/.test(key)) throw new Error("That is not a key. A key begins with pdk_.");
    enter(await call("POST", SIGN_IN, { headers: { Authorization: `Bearer ${key}` } }));
  }
  const key = input("key", { type: "password", required: true, placeholder: "pdk_…" });
  document.title = "Sign in · Paddock";
  return h(
    "main.sign-in",
    brand(),
    h(
      ".card",
      h("h1", "Sign in"),
      h("p.muted", "Watch, review and undo your agents' work."),
      form([reason && notice("warn", reason), field("API key", key)], {
        action: "Sign in",
        submit,
      }),
    ),
    h(
      "p.muted",
      h("code", "paddock up"),
      " keeps its first key as ",
      h("code", "PADDOCK_API_KEY"),
      " in the ",
      h("code", "env"),
      " file of its state folder.",
    ),
  );
}
