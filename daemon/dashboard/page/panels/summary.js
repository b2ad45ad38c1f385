// What STATS says of a queue or of the daemon: four counts, and charts of rates and lateness.

import { now, STATES } from "../lib/daemon.js";
import { element, find, fromTemplate, setText } from "../lib/dom.js";
import { compact, count, counted, micros, relative, span } from "../lib/format.js";
import { Chart } from "./chart.js";

/** @typedef {import("../lib/daemon.js").Stats} Stats */

/** @type {{name: string, tone: string, counter: "put" | "delivered" | "retried"}[]} */
const RATES = [
  { name: "Put", tone: "waiting", counter: "put" },
  { name: "Delivered", tone: "good", counter: "delivered" },
  { name: "Retried", tone: "danger", counter: "retried" },
];
const PERCENTILES = [
  { name: "Median", tone: "waiting" },
  { name: "p99", tone: "warning" },
];
// Over less time than this, a rate is mostly noise.
const SAMPLE_MS_MIN = 500;

/** @param {Stats} stats */
function notesOf({ next_due_ms: dueMs, oldest_ready_age_ms: ageMs, subscribers, dead }) {
  return {
    waiting: dueMs === null ? "nothing scheduled" : `next due ${relative(dueMs - now())}`,
    ready: ageMs === null ? "no backlog" : `oldest waited ${span(ageMs)}`,
    leased: counted(subscribers, "subscriber"),
    dead: dead ? "kept until revived" : "none out of attempts",
  };
}

export class Summary {
  #rates = new Chart("Jobs per second", RATES, compact, 2);
  #lateness = new Chart("Lateness", PERCENTILES, micros, 200);
  /** @type {{stats: Stats, atMs: number} | null} */
  #last = null;

  tiles = find(fromTemplate("tiles"), ".tiles");
  charts = element("div", "charts", this.#rates.plot.card, this.#lateness.plot.card);

  /** @param {Stats} stats */
  show(stats) {
    const notes = notesOf(stats);
    for (const state of STATES) {
      const tile = find(this.tiles, `.${state}`);
      tile.classList.toggle("some", stats[state] > 0);
      setText(find(tile, "b"), count(stats[state]));
      setText(find(tile, "span"), notes[state]);
    }
    this.#sample(stats, performance.now());
  }

  /** @param {Stats} stats @param {number} atMs */
  #sample(stats, atMs) {
    const last = this.#last;
    if (last && atMs - last.atMs < SAMPLE_MS_MIN) return;
    this.#last = { stats, atMs };
    if (!last) return;
    const seconds = (atMs - last.atMs) / 1000;
    const rates = RATES.map(({ counter }) => (stats[counter] - last.stats[counter]) / seconds);
    // Counters start again with the daemon.
    this.#rates.add({ atMs, values: rates.some((rate) => rate < 0) ? null : rates });
    const hasDelivered = stats.delivered > last.stats.delivered;
    const lateness = [stats.lateness_p50_us, stats.lateness_p99_us];
    this.#lateness.add({ atMs, values: hasDelivered ? lateness : null });
  }
}
