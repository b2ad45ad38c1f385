// Purging and reviving. Each first shows how many jobs it would take, and some of them.

import { announce, input, onSubmit, setEnabled, valuesOf } from "../lib/controls.js";
import { call, get, pathOf } from "../lib/daemon.js";
import { openDialog } from "../lib/dialog.js";
import { element, find, findAs, messageOf, setText } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { placed } from "../lib/place.js";
import { prefixOf } from "../panels/jobs.js";

/**
 * @typedef {Record<"state" | "prefix" | "group", string>} Filter
 * @typedef {object} Kind
 * @property {string} verb @property {string} done @property {string} effect
 * @property {string} [state] the only one that it takes
 * @property {(queue: string, filter: Filter, isDry: boolean, signal?: AbortSignal)
 *   => Promise<{count: number}>} send
 */

const SAMPLE_JOBS = 5;
const TYPING_MS = 200;

/** @type {Kind} */
export const PURGE = {
  verb: "Purge",
  done: "Purged",
  effect: "That cannot be undone.",
  send: (queue, filter, isDry, signal) => {
    const all = !Object.values(filter).some(Boolean);
    return call("DELETE", pathOf(queue, "jobs"), { ...filter, all, "dry-run": isDry }, signal);
  },
};

/** @type {Kind} */
export const REVIVE = {
  verb: "Revive",
  done: "Revived",
  effect: "They run at once.",
  state: "dead",
  send: (queue, { prefix, group }, isDry, signal) => {
    const members = { prefix: prefix || undefined, group: group || undefined, "dry-run": isDry };
    return call("POST", pathOf(queue, "revive"), members, signal);
  },
};

/** It starts from the filter of the list of jobs. @param {string} queue @param {Kind} kind */
export function confirmBulk(queue, kind) {
  const dialog = openDialog("bulk");
  const [banner, sample, button] = [".banner", "ul", ".primary"].map((part) => find(dialog, part));
  find(dialog, "h2").textContent = `${kind.verb} ${kind.state ?? ""} jobs`;
  find(dialog, "label").hidden = Boolean(kind.state);
  findAs(dialog, "select", HTMLSelectElement).value = kind.state ?? placed("state");
  input(dialog, "prefix").value = placed("prefix");

  const form = onSubmit(dialog, async () => {
    const { count } = await kind.send(queue, filter(), false);
    dialog.close();
    announce(`${kind.done} ${counted(count, "job")}.`);
  });
  function filter() {
    const { state, prefix, group } = valuesOf(form);
    return { state, prefix: prefixOf(prefix), group };
  }

  /** @param {AbortSignal} signal */
  async function preview(signal) {
    const { state, prefix, group } = filter();
    /** @type {[{count: number}, import("../lib/replies.js").JobPage]} */
    const [{ count }, { jobs }] = await Promise.all([
      kind.send(queue, filter(), true, signal),
      get(pathOf(queue, "jobs"), { ...filter(), limit: SAMPLE_JOBS }, signal),
    ]);
    const which = `${counted(count, `${state} job`.trim())} in ${queue}`;
    const whose =
      (group && ` of the group ${group}`) + (prefix && ` whose id starts with ${prefix}`);
    setText(banner, count ? `This takes ${which}${whose}. ${kind.effect}` : "No job matches.");
    const lines = jobs.map(({ id }) => id);
    if (count > lines.length) lines.push(`and ${counted(count - lines.length, "other")}`);
    sample.replaceChildren(...lines.map((line) => element("li", "", line)));
    setText(button, `${kind.verb} ${counted(count, "job")}`);
    setEnabled(button, count > 0);
  }

  let counting = new AbortController();
  /** @param {number} afterMs */
  function recount(afterMs) {
    counting.abort();
    const { signal } = (counting = new AbortController());
    setEnabled(button, false);
    setText(button, kind.verb);
    setText(banner, "Counting…");
    sample.replaceChildren();
    /** @param {unknown} error */
    const complain = (error) => signal.aborted || setText(banner, messageOf(error));
    setTimeout(() => signal.aborted || preview(signal).catch(complain), afterMs);
  }
  recount(0);
  form.addEventListener("input", () => recount(TYPING_MS));
  dialog.addEventListener("close", () => counting.abort());
  // Only the button confirms.
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !(event.target instanceof HTMLButtonElement))
      event.preventDefault();
  });
}
