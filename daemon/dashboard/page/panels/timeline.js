// Waiting jobs by when they fall due.

import { ask, word } from "../lib/daemon.js";
import { choices, element, find, setText } from "../lib/dom.js";
import { compact, counted, localTime, span } from "../lib/format.js";
import { Plot, roundTop } from "../lib/plot.js";
import { hideIfDenied, poll } from "../lib/poll.js";

/** @typedef {{from_ms: number, bucket_ms: number, counts: number[]}} Buckets */

const RANGES = [
  { name: "Minute", options: "span=1m buckets=60", ticks: 4 },
  { name: "Hour", options: "span=1h buckets=60", ticks: 4 },
  { name: "Day", options: "span=1d buckets=48", ticks: 4 },
  { name: "Month", options: "span=30d buckets=60", ticks: 5 },
];
// The choice lasts from one view to the next.
let chosen = 1;

/** @param {Plot} plot @param {Buckets} buckets */
function drawLegend(plot, { from_ms: fromMs, bucket_ms: bucketMs, counts }) {
  const { pointed } = plot;
  [...plot.area.children].forEach((bar, at) => bar.classList.toggle("pointed", at === pointed));
  const total = counts.reduce((sum, each) => sum + each, 0);
  setText(
    plot.legend,
    pointed === null
      ? `${counted(total, "job")} in the next ${span(bucketMs * counts.length)}`
      : `${counted(counts[pointed] ?? 0, "job")} in the ${span(bucketMs)} from ` +
          localTime(fromMs + pointed * bucketMs),
  );
}

/** @param {Plot} plot @param {Buckets} buckets */
function draw(plot, buckets) {
  const { counts, bucket_ms: bucketMs } = buckets;
  const top = roundTop(Math.max(...counts));
  const bars = counts.map((jobs) => {
    const bar = element("div", jobs ? "bar some" : "bar");
    bar.style.height = `${(jobs / top) * 100}%`;
    return bar;
  });
  plot.area.replaceChildren(...bars);
  plot.setNote(counts.some(Boolean) ? "" : "Nothing falls due in this range");
  plot.steps = counts.length;
  const { ticks } = RANGES[chosen];
  const tickMs = (bucketMs * counts.length) / ticks;
  const labels = Array.from({ length: ticks }, (_, tick) => `+${span((tick + 1) * tickMs)}`);
  plot.setAxes(["now", ...labels], top, compact);
  drawLegend(plot, buckets);
}

/** @param {AbortSignal} ended @param {string} [queue] by default all of them */
export function timelinePanel(ended, queue) {
  /** @type {Buckets} */
  let buckets = { from_ms: 0, bucket_ms: 0, counts: [] };
  const plot = new Plot("Falling due", () => drawLegend(plot, buckets));
  plot.card.classList.add("timeline");

  /** @param {AbortSignal} signal */
  async function load(signal) {
    buckets = await ask(`TIMELINE ${queue ? word(queue) : ""} ${RANGES[chosen].options}`, signal);
    draw(plot, buckets);
  }
  const refresh = poll(ended, load, hideIfDenied(plot.card));

  const ranges = choices("Range", RANGES.map(({ name }) => name), chosen, (index) => {
    chosen = index;
    refresh();
  });
  find(plot.card, "header").append(ranges);
  return { card: plot.card, refresh };
}
