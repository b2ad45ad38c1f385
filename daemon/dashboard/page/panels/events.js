// What has become of jobs, from the daemon's history.

import { get, pathOf } from "../lib/daemon.js";
import { counted, dateTime, micros, relative } from "../lib/format.js";
import { listing } from "../lib/table.js";
import { jobHref } from "./jobs.js";

/**
 * @typedef {import("../lib/replies.js").JobEvent} JobEvent
 * @typedef {import("../lib/table.js").Column<JobEvent>} Column
 */

/** @type {Record<string, string>} */
export const EVENT_TONES = {
  done: "good",
  failed: "warning",
  dead: "danger",
  expired: "danger",
  skipped: "warning",
  moved: "waiting",
  revived: "waiting",
  replaced: "waiting",
};

/** @param {JobEvent} event */
function detailsOf({
  attempt,
  error,
  status,
  took_us: tookUs,
  count,
  retry_at: retryAt,
  next_due: due,
}) {
  const next = retryAt ?? due;
  const parts = [
    attempt && `attempt ${attempt}`,
    error ?? (status && `HTTP ${status}`),
    tookUs && `took ${micros(tookUs)}`,
    count && counted(count, "firing"),
    next && `next at ${dateTime(Date.parse(next))}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

/** @type {Column[]} */
const COLUMNS = [
  { heading: "Event", text: ({ event }) => event, badge: ({ event }) => EVENT_TONES[event] ?? "" },
  { heading: "When", text: ({ at }) => relative(Date.parse(at)) },
  { heading: "At", style: "muted", text: ({ at }) => dateTime(Date.parse(at)) },
  { heading: "Details", style: "wide widest muted", text: detailsOf },
];
/** @type {Column} */
const ID_COLUMN = { heading: "Id", style: "name", text: ({ id }) => id, href: jobHref };
/** @type {Column} */
const QUEUE_COLUMN = { heading: "Queue", style: "name", text: ({ queue }) => queue ?? "" };

/**
 * @param {AbortSignal} ended @param {string} title @param {string} queue may be *
 * @param {{id?: string, group?: string}} filter @param {string} pages its key in the address
 * @param {(newest?: JobEvent) => void} [onLoad]
 */
export function eventsPanel(ended, title, queue, filter, pages, onLoad) {
  const isOfOneJob = queue !== "*" && filter.id;
  return listing(ended, {
    title,
    pages,
    columns: isOfOneJob
      ? COLUMNS
      : [ID_COLUMN, ...COLUMNS].toSpliced(2, 0, ...(queue === "*" ? [QUEUE_COLUMN] : [])),
    identify: (event) => JSON.stringify(event),
    async load(after, signal) {
      /** @type {import("../lib/replies.js").EventPage} */
      const page = await get(pathOf(queue, "history"), { ...filter, after, limit: 8 }, signal);
      if (!after) onLoad?.(page.events[0]);
      const ifEmpty = page.since ? undefined : "The daemon runs with its history turned off.";
      return { items: page.events, next: page.next, ifEmpty };
    },
  });
}
