// Where a queue's webhooks go, and why its jobs wait there.

import { get, pathOf } from "../lib/daemon.js";
import { capital, count, relative } from "../lib/format.js";
import { listing } from "../lib/table.js";

/**
 * @typedef {Record<"endpoint" | "state", string> & Record<"jobs" | "calls" | "concurrency", number>
 *   & Record<"last_error" | "probe_at", string | null> & {default: boolean}} Endpoint
 */

/** @type {Record<string, string>} */
const TONES = { up: "good", busy: "warning", recovering: "warning", failing: "warning" };

/** @param {Endpoint} endpoint */
function whyOf({ state, last_error: error, probe_at: probeAt }) {
  const probe = probeAt ? relative(Date.parse(probeAt)) : "now";
  /** @type {Record<string, string>} */
  const reasons = {
    busy: "All its calls are under way, so other jobs wait their turn.",
    recovering: "It answers again, and gets more calls step by step.",
    failing: `The last call failed: ${error}`,
    paused: `${error}. Jobs wait at no cost in attempts, and one is tried ${probe}.`,
    missing: "It is not in the config file. Jobs wait until it is back.",
  };
  return reasons[state] ?? "";
}

/** @type {import("../lib/table.js").Column<Endpoint>[]} */
const COLUMNS = [
  { heading: "Endpoint", style: "name", text: (e) => e.endpoint + (e.default ? " (default)" : "") },
  { heading: "State", text: (e) => capital(e.state), badge: (e) => TONES[e.state] ?? "danger" },
  { heading: "Jobs", style: "number", text: ({ jobs }) => count(jobs) },
  {
    heading: "Calls",
    style: "number",
    text: (e) => `${count(e.calls)} of ${count(e.concurrency)}`,
  },
  { heading: "Why", style: "wide widest muted", text: whyOf },
];

/** @param {AbortSignal} ended @param {string} queue */
export const endpointsPanel = (ended, queue) =>
  listing(ended, {
    title: "Endpoints",
    columns: COLUMNS,
    pages: "endpoints",
    async load(after, signal) {
      /** @type {{endpoints: Endpoint[], next: string | null}} */
      const page = await get(pathOf(queue, "endpoints"), { after, limit: 10 }, signal);
      return { items: page.endpoints, next: page.next };
    },
  });
