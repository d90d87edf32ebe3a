// Form fields, and the dialog that asks before anything is done.

import { fill, h } from "./dom.js";
import { busy, notice } from "./ui.js";

let described = 0;

export function field(label, control, hint) {
  const id = `hint-${described++}`;
  if (hint) control.setAttribute("aria-describedby", id);
  control.id = `field-${described}`;
  return h(
    ".field",
    h("label", { htmlFor: control.id }, label),
    control,
    hint && h("small", { id }, hint),
  );
}

export const input = (name, attributes) =>
  h("input", { name, autocomplete: "off", spellcheck: false, ...attributes });

/** `options` are [value, text] pairs. */
export const select = (name, options, chosen, attributes) =>
  h(
    "select",
    { name, ...attributes },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

export const choice = (attributes, title, hint) =>
  h(
    "label.choice",
    h("input", { type: "checkbox", ...attributes }),
    h("span", h("b", title), hint && h("small", hint)),
  );

export const group = (legend, ...content) => h("fieldset", h("legend", legend), content);

/** A form that hands its FormData to `submit`. A refusal is shown in it, and what was typed stays. */
export function form(content, { action, kind = "primary", submit, beside }) {
  const problem = h(".problem");
  const go = h(`button.button.${kind}`, action);
  async function onsubmit(event) {
    event.preventDefault();
    fill(problem);
    try {
      await busy(go, () => submit(new FormData(event.target)));
    } catch (error) {
      fill(problem, notice("bad", error.message));
    }
  }
  return h("form", { onsubmit }, h(".fields", content), problem, h("footer.actions", beside, go));
}

/** Resolves to true once `submit` has succeeded, or to false if the person backs out. */
export function ask(title, content, { submit = () => {}, dismiss = "Cancel", ...options }) {
  return new Promise((resolve) => {
    const close = (done) => {
      dialog.close();
      dialog.remove();
      resolve(done);
    };
    const working = () => dialog.querySelector("[aria-busy]");
    const back = () => working() || close(false);
    // Enter must not be enough to destroy something.
    const beside =
      dismiss &&
      h(
        "button.button",
        { type: "button", onclick: back, autofocus: options.kind === "danger" },
        dismiss,
      );
    const body = form(content, {
      ...options,
      beside,
      submit: async (data) => {
        await submit(data);
        close(true);
      },
    });
    const oncancel = (event) => {
      event.preventDefault();
      back();
    };
    // Browsers close it on a second Escape regardless, and the outcome would go unseen.
    const onclose = () => dialog.isConnected && dialog.showModal();
    const dialog = h("dialog", { ariaLabel: title, oncancel, onclose }, h("h2", title), body);
    document.body.append(dialog);
    dialog.showModal();
  });
}

export const confirm = (title, text, action, submit, dismiss) =>
  ask(title, h("p", text), { action, kind: "danger", submit, dismiss });
