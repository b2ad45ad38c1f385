// All that has this id, group or name, in any queue, and whether it has ended or not.

import { get, pathOf } from "../lib/daemon.js";
import { find, fromTemplate } from "../lib/dom.js";
import { listing } from "../lib/table.js";
import { eventsPanel } from "../panels/events.js";
import { getJob, JOB_COLUMNS } from "../panels/jobs.js";
import { QUEUE_COLUMNS } from "../panels/queues.js";

/**
 * @typedef {import("../lib/replies.js").Job} Job
 * @typedef {import("../lib/replies.js").QueuePage} QueuePage
 */

const limit = 10;
const JOBS = {
  columns: JOB_COLUMNS.toSpliced(2, 0, {
    heading: "Queue",
    style: "name",
    text: (job) => job.queue,
  }),
  identify: (/** @type {Job} */ { queue, id }) => `${queue} ${id}`,
};

/** @param {AbortSignal} ended @param {string} sought @param {string} overviewHref */
export function searchView(ended, sought, overviewHref) {
  const view = find(fromTemplate("search"), ".view");
  find(view, "h1").textContent = sought;
  find(view, ".crumb").setAttribute("href", overviewHref);
  // No name has a space or a control character.
  if (/[ \p{Cc}]/u.test(sought)) return view;

  const panels = [
    listing(ended, {
      ...JOBS,
      title: "Jobs with this id",
      pages: "ids",
      async load(after, signal) {
        /** @type {QueuePage} */
        const { queues, next } = await get("v1/queues", { id: sought, after, limit }, signal);
        const jobs = await Promise.all(queues.map(({ name }) => getJob(name, sought, signal)));
        return { items: jobs.filter((job) => job !== null), next };
      },
    }),
    eventsPanel(ended, "History of this id", "*", { id: sought }, "id-events"),
    listing(ended, {
      ...JOBS,
      title: "Jobs in this group",
      pages: "jobs",
      async load(after, signal) {
        /** @type {import("../lib/replies.js").JobPage} */
        const { jobs, next } = await get(
          pathOf("*", "jobs"),
          { group: sought, after, limit },
          signal,
        );
        return { items: jobs, next };
      },
    }),
    eventsPanel(ended, "History of this group", "*", { group: sought }, "group-events"),
    listing(ended, {
      title: "Queues with this in their names",
      columns: QUEUE_COLUMNS,
      pages: "pages",
      async load(after, signal) {
        /** @type {QueuePage} */
        const { queues, next } = await get("v1/queues", { contains: sought, after, limit }, signal);
        return { items: queues, next };
      },
    }),
  ];
  find(view, ".nothing").before(...panels);
  return view;
}
