// Names and payloads reach the page only as text nodes; the CSP forbids parsing markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} [className]
 * @param {...(Node | string)} children
 */
export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * The first match, which must exist and be of this kind.
 * @template {Element} Kind
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => Kind} kind
 */
export function findAs(parent, selector, kind) {
  const found = parent.querySelector(selector);
  if (!(found instanceof kind)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @param {ParentNode} parent @param {string} selector */
export const find = (parent, selector) => findAs(parent, selector, HTMLElement);

/** @param {ParentNode} parent @param {string} name @param {() => void} onClick */
export function action(parent, name, onClick) {
  const button = findAs(parent, `[data-action="${name}"]`, HTMLButtonElement);
  button.addEventListener("click", onClick);
  return button;
}

/** @param {HTMLElement} form @param {() => void} handle */
export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

/** @param {string} id */
export const fromTemplate = (id) =>
  document.importNode(findAs(document, `template#${id}`, HTMLTemplateElement).content, true);

/**
 * Leaves equal text alone, so that a selection in it survives and nothing is announced twice.
 * @param {Node} node @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** @param {HTMLElement} list @param {[string, string][]} facts */
export function setFacts(list, facts) {
  if (list.textContent === facts.flat().join("")) return;
  const pairs = facts.map(([name, value]) => [element("dt", "", name), element("dd", "", value)]);
  list.replaceChildren(...pairs.map((pair) => element("div", "", ...pair)));
}

/**
 * A row of buttons, of which one is pressed.
 * @param {string} label @param {string[]} names @param {number} first
 * @param {(index: number) => void} onChoice
 */
export function choices(label, names, first, onChoice) {
  const buttons = names.map((name) => element("button", "", name));
  /** @param {number} chosen */
  const press = (chosen) =>
    buttons.forEach((button, index) => (button.ariaPressed = String(index === chosen)));
  press(first);
  buttons.forEach((button, index) =>
    button.addEventListener("click", () => {
      press(index);
      onChoice(index);
    }),
  );
  const group = element("div", "choices", ...buttons);
  return Object.assign(group, { role: "group", ariaLabel: label });
}

/**
 * Show a template's dialog until it is closed or its view ends.
 * @param {string} id
 */
export function openDialog(id) {
  const dialog = findAs(fromTemplate(id), "dialog", HTMLDialogElement);
  action(dialog, "close", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  find(document, "main").append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Ask before doing what cannot be undone. Enter and Escape both go back.
 * @param {string} question @param {string} yes the label of the button that agrees
 * @returns {Promise<boolean>}
 */
export function confirm(question, yes) {
  const dialog = openDialog("confirm");
  find(dialog, "p").textContent = question;
  action(dialog, "confirm", () => dialog.close("yes")).textContent = yes;
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")),
  );
}

/**
 * The first click of a double click can put another button under the pointer, or change what the
 * button does. So the second presses none, except to turn pages.
 */
export function ignoreDoubleClicks() {
  /** @param {MouseEvent} event */
  function ignore(event) {
    const button = event.target instanceof Element && event.target.closest("button");
    if (event.detail < 2 || !button || button.closest(".pager")) return;
    event.preventDefault();
    event.stopPropagation();
  }
  // Without the first, the button would take the focus, and so the next Enter.
  document.addEventListener("mousedown", ignore, { capture: true });
  document.addEventListener("click", ignore, { capture: true });
}

const TOAST_MS = 6000;
let toastTimer = 0;

/** @param {string} message @param {string} [tone] */
export function toast(message, tone = "") {
  const box = find(document, "#toast");
  box.className = `toast ${tone}`;
  box.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => box.replaceChildren(), TOAST_MS);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
