// A queue's dead jobs, gathered by their last errors.

import { get, pathOf } from "../lib/daemon.js";
import { count, relative } from "../lib/format.js";
import { listing } from "../lib/table.js";
import { jobHref } from "./jobs.js";

/** @typedef {import("../lib/replies.js").Job[]} Jobs those with one kind of error, by due time */

const SAMPLE_JOBS = 1000;
const KINDS_SHOWN = 8;
// Each of them is read from the disk.
const REST_MS_PER_JOB = 10;

/** Errors that differ only in ids and long numbers are of a kind. @param {Jobs} jobs */
const kindOf = ([{ last_error: error }]) =>
  error?.replace(/\b[\da-f]{8}[\da-f-]*\b|\d{4,}/gi, "…") ?? "No error was given";

/** @param {Jobs} jobs */
const lastOf = (jobs) => jobs[jobs.length - 1];

/** @type {import("../lib/table.js").Column<Jobs>[]} */
const COLUMNS = [
  { heading: "Error", style: "wide widest", text: kindOf },
  { heading: "Jobs", style: "number dead", text: (jobs) => count(jobs.length) },
  { heading: "First due", text: ([first]) => relative(first.due_ms) },
  { heading: "Last due", text: (jobs) => relative(lastOf(jobs).due_ms) },
  {
    heading: "Example",
    style: "name",
    text: (jobs) => lastOf(jobs).id,
    href: (jobs) => jobHref(lastOf(jobs)),
  },
];

/** @param {AbortSignal} ended @param {string} queue */
export const errorsPanel = (ended, queue) =>
  listing(ended, {
    title: "Dead jobs by error",
    columns: COLUMNS,
    async load(_, signal) {
      /** @type {import("../lib/replies.js").JobPage} */
      const { jobs, next } = await get(
        pathOf(queue, "jobs"),
        { state: "dead", limit: SAMPLE_JOBS },
        signal,
      );
      /** @type {Map<string, Jobs>} */
      const kinds = new Map();
      for (const job of jobs)
        kinds.get(kindOf([job]))?.push(job) ?? kinds.set(kindOf([job]), [job]);
      const notes = [
        kinds.size > KINDS_SHOWN && `the commonest ${KINDS_SHOWN} of ${count(kinds.size)} kinds`,
        next && `among the first ${count(jobs.length)} jobs`,
      ];
      return {
        items: [...kinds.values()].sort((a, b) => b.length - a.length).slice(0, KINDS_SHOWN),
        note: notes.filter(Boolean).join(", "),
        restMs: Math.max(1000, jobs.length * REST_MS_PER_JOB),
      };
    },
  });
