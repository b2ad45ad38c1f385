import { ask, option, STATES } from "../lib/daemon.js";
import { element, messageOf } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { hrefOf } from "../lib/place.js";
import { poll } from "../lib/poll.js";
import { Table } from "../lib/table.js";

/**
 * @typedef {import("../lib/daemon.js").Queue} Queue
 * @typedef {import("../lib/table.js").Column<Queue>} Column
 */

/** @param {Queue} queue */
function statusOf({ paused, ready, leased, subscribers }) {
  if (paused) return { text: "Paused", tone: "warning" };
  if (subscribers || leased) return { text: "Active", tone: "good" };
  return ready ? { text: "No subscriber", tone: "danger" } : { text: "Idle", tone: "" };
}

/** @param {import("../lib/daemon.js").State | "subscribers"} field @returns {Column} */
const countColumn = (field) => ({
  heading: field[0].toUpperCase() + field.slice(1),
  style: `number ${field}`,
  text: (queue) => count(queue[field]),
});

/** @type {Column[]} */
const COLUMNS = [
  { heading: "Name", style: "wide", text: ({ name }) => name, href: ({ name }) => hrefOf(name) },
  { heading: "Status", text: (q) => statusOf(q).text, badge: (q) => statusOf(q).tone },
  ...STATES.map(countColumn),
  countColumn("subscribers"),
];

const firstSteps = () => [
  "There are no queues yet. A queue appears with its first job:",
  element("pre", "", "delayq put orders 30m hello"),
];

/** @param {AbortSignal} ended */
export function queuesPanel(ended) {
  const table = new Table("Queues", COLUMNS, () => refresh());
  table.search.placeholder = table.search.ariaLabel = "Names that start with…";
  table.search.addEventListener("input", () => table.rewind());

  /** @param {AbortSignal} signal */
  async function load(signal) {
    const prefix = table.search.value.trim();
    /** @type {{queues: Queue[], next: string | null}} */
    const page = await ask(`QUEUES${option("prefix", prefix)}${table.pageOptions}`, signal);
    const ifEmpty = prefix ? [`No queue's name starts with ${prefix}.`] : firstSteps();
    table.show(page.queues, page.next, ...(table.isOnFirstPage ? ifEmpty : ["No more queues."]));
  }
  const refresh = poll(ended, load, (error) => table.show([], null, messageOf(error)));
  return table.card;
}
