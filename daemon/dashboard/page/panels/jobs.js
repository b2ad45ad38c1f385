import { ask, isRefusal, now, option, STATES, word } from "../lib/daemon.js";
import { choices, messageOf } from "../lib/dom.js";
import { count, localTime, relative } from "../lib/format.js";
import { hrefOf } from "../lib/place.js";
import { poll } from "../lib/poll.js";
import { Table } from "../lib/table.js";

/** @typedef {import("../lib/daemon.js").Job} Job */

/** @param {Job} job */
const nextTime = ({ retry_at: retryAt, due_ms: dueMs }) => (retryAt ? Date.parse(retryAt) : dueMs);

/** @param {string} queue @returns {import("../lib/table.js").Column<Job>[]} */
const columnsFor = (queue) => [
  { heading: "Id", style: "wide", text: ({ id }) => id, href: ({ id }) => hrefOf(queue, id) },
  { heading: "State", text: ({ state }) => state, badge: ({ state }) => state },
  { heading: "Due", text: (job) => relative(nextTime(job) - now()) },
  { heading: "At", style: "muted", text: (job) => localTime(nextTime(job)) },
  { heading: "Attempts", style: "number", text: ({ attempts }) => count(attempts) },
  { heading: "Last error", style: "wide muted", text: (job) => job.last_error ?? "" },
];

/**
 * @param {string} queue @param {string} id @param {AbortSignal} signal
 * @returns {Promise<Job[]>}
 */
async function findExactly(queue, id, signal) {
  try {
    return [await ask(`GET ${word(queue)} ${word(id)}`, signal)];
  } catch (error) {
    if (isRefusal(error, "not_found")) return [];
    throw error;
  }
}

/** @param {AbortSignal} ended @param {string} queue */
export function jobsPanel(ended, queue) {
  const filter = { state: "", prefix: "" };
  const table = new Table("Jobs", columnsFor(queue), () => {
    filter.prefix = table.search.value.trim();
    refresh();
  });
  table.search.placeholder = table.search.ariaLabel = "Id or prefix, then Enter";
  table.search.addEventListener("input", () => table.search.value || table.rewind());
  const names = ["All", "Waiting", "Ready", "Leased", "Dead"];
  table.form.before(
    choices("State", names, 0, (index) => {
      filter.state = STATES[index - 1] ?? "";
      table.rewind();
    }),
  );

  /**
   * A prefix scans the queue. So the job with that very id is shown first, and it is not repeated.
   * @param {AbortSignal} signal
   */
  async function load(signal) {
    const { state, prefix } = filter;
    const found = prefix && table.isOnFirstPage ? await findExactly(queue, prefix, signal) : [];
    const exact = found.filter((job) => !state || job.state === state);
    if (prefix) table.show(exact, null, "Searching…");

    const options = option("state", state) + option("prefix", prefix) + table.pageOptions;
    /** @type {{jobs: Job[], next: string | null}} */
    const page = await ask(`LIST ${word(queue)}${options}`, signal);
    const kind = [table.isOnFirstPage ? "No" : "No more", state, "jobs"].filter(Boolean).join(" ");
    const ifEmpty = prefix ? `${kind} have an id that starts with ${prefix}.` : `${kind}.`;
    table.show([...exact, ...page.jobs], page.next, ifEmpty);
    return !prefix;
  }
  const refresh = poll(ended, load, (error) => table.show([], null, messageOf(error)));
  return { card: table.card, filter, refresh };
}
