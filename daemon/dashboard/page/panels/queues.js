import { menu, searchBox } from "../lib/controls.js";
import { get } from "../lib/daemon.js";
import { capital, count, counted, span } from "../lib/format.js";
import { hrefOf, placed } from "../lib/place.js";
import { STATES } from "../lib/replies.js";
import { listing } from "../lib/table.js";

/**
 * @typedef {import("../lib/replies.js").Queue} Queue
 * @typedef {import("../lib/table.js").Column<Queue>} Column
 */

/** `why` is empty where all is well. @param {Queue} queue */
export function statusOf({ status, ready, dead, oldest_ready_age_ms: ageMs }) {
  const backlog = `${counted(ready, "job")} ready, the oldest for ${span(ageMs ?? 0)}`;
  /** @type {Record<string, string[]>} */
  const meanings = {
    failing: ["Endpoint down", "danger", "An endpoint keeps failing or is missing. Its jobs wait."],
    unserved: ["No consumer", "danger", `${backlog}, and no subscriber or webhook takes them.`],
    stalled: ["Stalled", "danger", `${backlog}, and none has been finished for a minute or more.`],
    retrying: ["Retrying", "warning", "Of late, more deliveries have failed than have succeeded."],
    behind: ["Behind", "warning", `${backlog}. Its consumers do not keep up.`],
    dead: ["Dead jobs", "danger", `${counted(dead, "job")} failed for good.`],
    paused: ["Paused", "warning", "Jobs still come in and fall due, and none goes out."],
    limited: ["Rate-limited", "waiting", `${backlog}, held back by the queue's own settings.`],
    active: ["Active", "good", ""],
  };
  const [text, tone, why] = meanings[status] ?? ["Idle", "", ""];
  return { text, tone, why };
}

/** @type {Column[]} */
export const QUEUE_COLUMNS = [
  { heading: "Name", style: "wide", text: (q) => q.name, href: (q) => hrefOf({ queue: q.name }) },
  { heading: "Status", text: (q) => statusOf(q).text, badge: (q) => statusOf(q).tone },
  ...STATES.map((state) => ({
    heading: capital(state),
    style: `number ${state}`,
    text: (/** @type {Queue} */ queue) => count(queue[state]),
  })),
  {
    heading: "Oldest ready",
    style: "number",
    text: ({ oldest_ready_age_ms: ageMs }) => (ageMs === null ? "–" : span(ageMs)),
  },
  { heading: "Growth", style: "number", text: (q) => (q.growth > 0 ? "+" : "") + count(q.growth) },
];

// In the order of the columns.
const SORTS = {
  name: "By name",
  "": "Trouble first",
  ...Object.fromEntries(STATES.map((state) => [state, `Most ${state}`])),
  oldest: "Oldest ready",
  growth: "Most growth",
};
const FILTERS = {
  "": "All queues",
  trouble: "In trouble",
  growth: "Growing",
  ...Object.fromEntries(STATES.map((state) => [state, `With ${state} jobs`])),
};

/** @param {AbortSignal} ended @param {(isEmpty: boolean) => void} onLoad */
export const queuesPanel = (ended, onLoad) =>
  listing(ended, {
    title: "Queues",
    columns: QUEUE_COLUMNS.map((column, at) => ({ ...column, sort: Object.keys(SORTS)[at] })),
    pages: "pages",
    keys: ["sort", "having", "name"],
    controls: [
      menu(ended, "Show", "having", FILTERS),
      menu(ended, "Sort", "sort", SORTS),
      searchBox(ended, "Any part of a name", "name"),
    ],
    async load(after, signal) {
      const [sort, having, contains] = ["sort", "having", "name"].map(placed);
      const members = { sort: sort !== "name" && (sort || "trouble"), having, contains, after };
      /** @type {import("../lib/replies.js").QueuePage} */
      const { queues, next } = await get("v1/queues", { ...members, limit: 20 }, signal);
      const isFiltered = Boolean(having || contains || after);
      onLoad(!queues.length && !isFiltered);
      const ifEmpty = isFiltered
        ? "No queue matches."
        : "No queue has jobs, settings or subscribers.";
      return { items: queues, next, ifEmpty };
    },
  });
