import { ask, option, word } from "../lib/daemon.js";
import { find, findAs, messageOf, onSubmit, openDialog } from "../lib/dom.js";
import { counted } from "../lib/format.js";

/**
 * @param {string} queue @param {{state: string, prefix: string}} filter that of the list of jobs
 * @param {(outcome: string) => void} onChange
 */
export function confirmPurge(queue, filter, onChange) {
  const dialog = openDialog("purge");
  const state = findAs(dialog, "select", HTMLSelectElement);
  const prefix = findAs(dialog, "input", HTMLInputElement);
  const confirm = findAs(dialog, ".primary", HTMLButtonElement);
  state.value = filter.state;
  prefix.value = filter.prefix;

  function spellOut() {
    const jobs = state.value ? `every ${state.value} job` : "every job";
    const whose = prefix.value ? ` whose id starts with ${prefix.value}` : "";
    find(dialog, ".banner").textContent =
      `This removes ${jobs} in ${queue}${whose}. It cannot be undone.`;
  }
  spellOut();
  dialog.addEventListener("input", spellOut);
  // Only the button confirms.
  prefix.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());

  onSubmit(find(dialog, "form"), async () => {
    confirm.disabled = true;
    try {
      const options = option("state", state.value) + option("prefix", prefix.value);
      /** @type {{count: number}} */
      const { count } = await ask(`PURGE ${word(queue)}${options}`);
      dialog.close();
      onChange(`Purged ${counted(count, "job")}.`);
    } catch (error) {
      find(dialog, ".problem").textContent = messageOf(error);
      confirm.disabled = false;
    }
  });
}
