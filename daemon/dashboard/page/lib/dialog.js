import { action } from "./controls.js";
import { find, findAs, fromTemplate } from "./dom.js";

/** Show a template's dialog until it is closed or its view ends. @param {string} id */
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
