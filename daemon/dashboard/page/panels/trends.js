// What the daemon remembers of rates, backlog and lateness, in three charts that share a pointer.

import { choices } from "../lib/controls.js";
import { get, pathOf } from "../lib/daemon.js";
import { element, find, fromTemplate, setText } from "../lib/dom.js";
import { clock, compact, dateTime, micros, span, zoneAt } from "../lib/format.js";
import { placed } from "../lib/place.js";
import { poll } from "../lib/poll.js";
import { Chart } from "./chart.js";

/** @typedef {import("../lib/replies.js").Trends} Trends */

const RANGES = { "": "5 min", "1h": "Hour", "1d": "Day" };

/**
 * The first step and the last may be only parts of one.
 * @param {Trends} trends @param {(number | null)[]} counts
 */
function perSecond({ from_ms: fromMs, step_ms: stepMs, to_ms: toMs, since_ms: sinceMs }, counts) {
  return counts.map((count, step) => {
    const endMs = Math.min(fromMs + (step + 1) * stepMs, toMs);
    const isFirst = counts[step - 1] === null && sinceMs < endMs;
    const startMs = Math.max(fromMs + step * stepMs, isFirst ? sinceMs : 0);
    return count === null ? null : (count * 1000) / Math.max(endMs - startMs, 2000);
  });
}

/** @param {Trends} trends */
function seriesOf(trends) {
  const failed = trends.retried.map((count, step) =>
    count === null ? null : count + (trends.died[step] ?? 0),
  );
  return [
    [
      { name: "Put", tone: "waiting", values: perSecond(trends, trends.put) },
      { name: "Delivered", tone: "good", values: perSecond(trends, trends.delivered) },
      { name: "Failed", tone: "danger", values: perSecond(trends, failed) },
    ],
    [
      { name: "Ready", tone: "ready", values: trends.ready },
      { name: "Leased", tone: "leased", values: trends.leased },
    ],
    [
      { name: "Median", tone: "waiting", values: trends.lateness_p50_us },
      { name: "p99", tone: "warning", values: trends.lateness_p99_us },
    ],
  ];
}

/**
 * @param {AbortSignal} ended @param {string} queue empty for all of them
 * @param {(trends: Trends) => void} onLoad
 */
export function trendsPanel(ended, queue, onLoad) {
  const panel = find(fromTemplate("trends"), "section");
  /** @type {number | null} */
  let pointed = null;
  let times = { from_ms: 0, step_ms: 0 };

  /** @param {number | null} step */
  function point(step) {
    pointed = step;
    const time = step === null ? "" : dateTime(times.from_ms + step * times.step_ms).slice(5);
    charts.forEach((chart) => chart.read(step, time));
  }
  const charts = [
    new Chart("Jobs per second", compact, 2, point),
    new Chart("Backlog", compact, 2, point),
    new Chart("Lateness", micros, 200, point),
  ];
  find(panel, "header").append(choices(ended, "Time back", "back", RANGES));
  panel.append(element("div", "charts", ...charts.map(({ plot }) => plot.card)));

  poll(ended, panel, ["back"], async (signal) => {
    /** @type {Trends} */
    const trends = await get(pathOf(queue, "trends"), { span: placed("back") || "5m" }, signal);
    const { from_ms: fromMs, step_ms: stepMs, since_ms: sinceMs } = (times = trends);
    const spanMs = stepMs * trends.put.length;
    const labels = [clock(fromMs), clock(fromMs + spanMs / 2), "now"];
    const unknownShare = Math.min(Math.max((sinceMs - fromMs) / spanMs, 0), 1);
    const ifEmpty = trends.put.at(-1) === null ? "No record yet" : "No deliveries";
    seriesOf(trends).forEach((series, at) =>
      charts[at].draw(series, labels, unknownShare, ifEmpty),
    );
    point(pointed);
    const since = unknownShare ? `, recorded since ${clock(sinceMs)}` : "";
    setText(
      find(panel, ".muted"),
      `steps of ${span(stepMs)}${since}, times in ${zoneAt(fromMs + spanMs)}`,
    );
    onLoad(trends);
  });
  return panel;
}
