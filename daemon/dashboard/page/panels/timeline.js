// Waiting jobs by when they fall due.

import { choices } from "../lib/controls.js";
import { get, pathOf } from "../lib/daemon.js";
import { element, find, setText } from "../lib/dom.js";
import { compact, counted, dateTime, span } from "../lib/format.js";
import { placed } from "../lib/place.js";
import { Plot, roundTop } from "../lib/plot.js";
import { poll } from "../lib/poll.js";

/** @typedef {{from_ms: number, bucket_ms: number, counts: number[]}} Buckets */

const RANGES = { "1m": "Minute", "": "Hour", "1d": "Day", "30d": "Month" };
const TICKS = 4;

/** @param {Plot} plot @param {Buckets} buckets */
function drawLegend(plot, { from_ms: fromMs, bucket_ms: bucketMs, counts }) {
  const { pointed } = plot;
  [...plot.area.children].forEach((bar, at) => bar.classList.toggle("pointed", at === pointed));
  const total = counts.reduce((sum, each) => sum + each, 0);
  setText(
    plot.legend,
    pointed === null
      ? `${counted(total, "job")} in the next ${span(bucketMs * counts.length)}, ` +
          "counting only the next firing of a series"
      : `${counted(counts[pointed] ?? 0, "job")} in the ${span(bucketMs)} from ` +
          dateTime(fromMs + pointed * bucketMs),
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
  const tickMs = (bucketMs * counts.length) / TICKS;
  const labels = Array.from({ length: TICKS }, (_, tick) => `+${span((tick + 1) * tickMs)}`);
  plot.setAxes(["now", ...labels], top, compact);
  drawLegend(plot, buckets);
}

/** @param {AbortSignal} ended @param {string} queue empty for all of them */
export function timelinePanel(ended, queue) {
  /** @type {Buckets} */
  let buckets = { from_ms: 0, bucket_ms: 0, counts: [] };
  const plot = new Plot("Falling due", () => drawLegend(plot, buckets));
  plot.card.classList.add("card", "timeline");

  find(plot.card, "header").append(choices(ended, "Time ahead", "ahead", RANGES));
  poll(ended, plot.card, ["ahead"], async (signal) => {
    buckets = await get(pathOf(queue, "timeline"), { span: placed("ahead") }, signal);
    draw(plot, buckets);
  });
  return plot.card;
}
