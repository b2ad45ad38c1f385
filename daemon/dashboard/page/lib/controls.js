// Buttons that act once and show that they wait, and controls whose values live in the address.

import { link } from "./daemon.js";
import { element, find, findAs, messageOf, setText } from "./dom.js";
import { placed, setPlace, watchPlace } from "./place.js";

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

/** Say what a change came to, and have every panel show it. @param {string} outcome */
export function announce(outcome) {
  toast(outcome);
  link.dispatchEvent(new Event("change"));
}

/**
 * Unlike `disabled`, this leaves a button its focus.
 * @param {HTMLElement} button @param {boolean} is
 */
export const setEnabled = (button, is) => (button.ariaDisabled = String(!is));

/** @typedef {() => Promise<void> | void} Act */

/**
 * A failure is shown in the button's dialog or form, or else as a toast.
 * @param {HTMLElement} button @param {Act} act
 */
async function run(button, act) {
  if (button.ariaBusy || button.ariaDisabled === "true") return;
  const problem = button.closest("dialog, .sign-in")?.querySelector(".problem");
  problem?.replaceChildren();
  button.ariaBusy = "true";
  try {
    await act();
  } catch (error) {
    if (problem?.isConnected) setText(problem, messageOf(error));
    else toast(messageOf(error), "danger");
  }
  button.ariaBusy = null;
}

/** @param {ParentNode} parent @param {string} name @param {Act} act */
export function action(parent, name, act) {
  const button = find(parent, `[data-action="${name}"]`);
  button.addEventListener("click", () => run(button, act));
  return button;
}

/** @param {ParentNode} parent @param {(values: Record<string, string>) => ReturnType<Act>} act */
export function onSubmit(parent, act) {
  const form = findAs(parent, "form", HTMLFormElement);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    run(find(form, "button:not([type])"), () => act(valuesOf(form)));
  });
  return form;
}

/** @param {HTMLFormElement} form */
export const valuesOf = (form) =>
  Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()]));

/** @param {ParentNode} parent @param {string} name */
export const input = (parent, name) => findAs(parent, `[name="${name}"]`, HTMLInputElement);

/**
 * A row of buttons, of which one is pressed.
 * @param {AbortSignal} ended @param {string} label @param {string} key
 * @param {Record<string, string>} names by value @param {Record<string, string>} [also] to set
 */
export function choices(ended, label, key, names, also = {}) {
  const buttons = Object.entries(names).map(([value, name]) => {
    const button = Object.assign(element("button", "", name), { value });
    button.addEventListener("click", () => setPlace({ [key]: value, ...also }));
    return button;
  });
  const show = () =>
    buttons.forEach((each) => (each.ariaPressed = `${each.value === placed(key)}`));
  watchPlace(ended, [key], show);
  show();
  return Object.assign(element("div", "choices", ...buttons), { role: "group", ariaLabel: label });
}

/**
 * What is typed or picked counts at once, from the first page of its list.
 * @template {HTMLInputElement | HTMLSelectElement} Field
 * @param {AbortSignal} ended @param {Field} field @param {string} label @param {string} key
 */
function bind(ended, field, label, key) {
  field.ariaLabel = label;
  field.value = placed(key);
  field.addEventListener("input", () => setPlace({ [key]: field.value.trim(), pages: "" }));
  watchPlace(ended, [key], () => field.value.trim() === placed(key) || (field.value = placed(key)));
  return field;
}

/** @param {AbortSignal} ended @param {string} label @param {string} key */
export function searchBox(ended, label, key) {
  const settings = { type: "search", placeholder: label, autocapitalize: "off", spellcheck: false };
  return bind(ended, Object.assign(element("input"), settings), label, key);
}

/**
 * @param {AbortSignal} ended @param {string} label @param {string} key
 * @param {Record<string, string>} names
 */
export function menu(ended, label, key, names) {
  const options = Object.entries(names).map(([value, name]) => new Option(name, value));
  return bind(ended, element("select", "", ...options), label, key);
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

/** When what has the focus goes or is hidden, the nearest thing around it takes over. */
export function keepFocus() {
  /** From the inside out. @type {HTMLElement[]} */
  let heirs = [];
  document.addEventListener("focusin", (event) => {
    const around = event.composedPath().filter((each) => each instanceof HTMLElement);
    // What opened a dialog comes after the dialog's own parts.
    const own = around.filter((each) => each.closest("dialog"));
    heirs = own.length ? [...own, ...heirs.filter((each) => !each.closest("dialog"))] : around;
  });
  new MutationObserver(() => {
    const focused = document.activeElement;
    if (focused !== document.body && focused?.checkVisibility()) return;
    if (heirs[0]?.checkVisibility()) return;
    heirs.some((heir) => (heir.focus({ preventScroll: true }), document.activeElement === heir));
  }).observe(document.body, {
    subtree: true,
    childList: true,
    attributeFilter: ["hidden", "open"],
  });
}
