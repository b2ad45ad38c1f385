import { choices, searchBox } from "../lib/controls.js";
import { get, jobPath, nullIfGone, pathOf } from "../lib/daemon.js";
import { capital, count, dateTime, relative } from "../lib/format.js";
import { hrefOf, hrefWith, placed } from "../lib/place.js";
import { STATES } from "../lib/replies.js";
import { listing } from "../lib/table.js";

/** @typedef {import("../lib/replies.js").Job} Job */

/**
 * Within its queue's view, the link keeps the filters.
 * @param {{queue?: string, id: string}} job
 */
export const jobHref = ({ queue, id }) =>
  queue && queue !== placed("queue") ? hrefOf({ queue, job: id }) : hrefWith({ job: id });

/** @param {Job} job */
const nextTime = ({ retry_at: retryAt, due_ms: dueMs }) => (retryAt ? Date.parse(retryAt) : dueMs);

/** @type {import("../lib/table.js").Column<Job>[]} */
export const JOB_COLUMNS = [
  { heading: "Id", style: "wide", text: ({ id }) => id, href: jobHref },
  { heading: "State", text: ({ state }) => state, badge: ({ state }) => state },
  { heading: "Due", text: (job) => relative(nextTime(job)) },
  { heading: "At", style: "muted", text: (job) => dateTime(nextTime(job)) },
  { heading: "Attempts", style: "number", text: ({ attempts }) => count(attempts) },
  { heading: "Last error", style: "wide clipped muted", text: (job) => job.last_error ?? "" },
];

/** People end a prefix with a star. @param {string} typed */
export const prefixOf = (typed) => typed.replace(/\*$/, "");

/**
 * @param {string} queue @param {string} id @param {AbortSignal} signal
 * @returns {Promise<Job | null>}
 */
export const getJob = (queue, id, signal) => get(jobPath(queue, id), {}, signal).catch(nullIfGone);

const STATE_NAMES = {
  "": "All",
  ...Object.fromEntries(STATES.map((each) => [each, capital(each)])),
};

/** @param {AbortSignal} ended @param {string} queue */
export const jobsPanel = (ended, queue) =>
  listing(ended, {
    title: "Jobs",
    columns: JOB_COLUMNS,
    pages: "pages",
    keys: ["state", "prefix"],
    controls: [
      choices(ended, "State", "state", STATE_NAMES, { pages: "" }),
      searchBox(ended, "Id, or its start", "prefix"),
    ],
    async load(after, signal) {
      const [state, prefix] = [placed("state"), prefixOf(placed("prefix"))];
      // A prefix scans the queue, which a whole id is spared.
      const exact = prefix && prefix === placed("prefix") && (await getJob(queue, prefix, signal));
      if (exact && (!state || exact.state === state))
        return { items: [exact], note: "the job with this id; add * for all that start with it" };
      /** @type {import("../lib/replies.js").JobPage} */
      const page = await get(pathOf(queue, "jobs"), { state, prefix, after, limit: 20 }, signal);
      const whose = prefix && ` have an id that starts with ${prefix}`;
      return { items: page.jobs, next: page.next, ifEmpty: `No ${state} jobs${whose}.` };
    },
  });
