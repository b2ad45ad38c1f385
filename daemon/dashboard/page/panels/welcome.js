// For a daemon that has had no job yet.

import { input } from "../lib/controls.js";
import { link, pathOf, token } from "../lib/daemon.js";
import { find, fromTemplate, setText } from "../lib/dom.js";

/** For a shell. @param {string} text */
const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

export const firstQueue = () => `${link.prefix}orders`;

export function welcomePanel() {
  const card = find(fromTemplate("welcome"), "section");
  const reveals = input(card, "reveal");

  /** @param {string} rest @param {object} body */
  function command(rest, body) {
    const url = new URL(pathOf(firstQueue(), rest), location.href).href;
    const secret = reveals.checked
      ? quoted(`Authorization: Bearer ${token()}`)
      : `"Authorization: Bearer $DELAYQ_TOKEN"`;
    return [`curl ${quoted(url)}`, token() && `-H ${secret}`, `-d ${quoted(JSON.stringify(body))}`]
      .filter(Boolean)
      .join(" \\\n  ");
  }

  function fill() {
    find(card, "label").hidden = !token();
    setText(find(card, ".put"), command("jobs", { when: "10s", payload: "hello" }));
    setText(find(card, ".take"), command("take", { wait: "30s" }));
  }
  reveals.addEventListener("input", fill);
  return { card, fill };
}
