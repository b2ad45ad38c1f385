// A line chart of the last minute. The daemon keeps no history, so it starts when the view opens.

import { element } from "../lib/dom.js";
import { span } from "../lib/format.js";
import { Plot, roundTop } from "../lib/plot.js";

/**
 * @typedef {{name: string, tone: string}} Series
 * @typedef {{atMs: number, values: number[] | null}} Sample null where there was nothing to measure
 */

const WINDOW_S = 60;
const WINDOW_MS = WINDOW_S * 1000;
const X_LABELS = [`${span(WINDOW_MS)} ago`, `${span(WINDOW_MS / 2)} ago`, "now"];

/** @param {string} tag @param {Record<string, string>} attributes */
function svg(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** The unbroken runs of points. @param {([number, number] | null)[]} points */
function runsOf(points) {
  /** @type {[number, number][][]} */
  const runs = [[]];
  for (const point of points) {
    if (point) runs[runs.length - 1].push(point);
    else runs.push([]);
  }
  return runs.filter((run) => run.length);
}

export class Chart {
  /** @type {Sample[]} */
  #samples = [];
  #canvas = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" });
  #cursor = element("div", "cursor");

  /**
   * @param {string} title @param {Series[]} series @param {(value: number) => string} format
   * @param {number} leastTop
   */
  constructor(title, series, format, leastTop) {
    this.series = series;
    this.format = format;
    this.leastTop = leastTop;
    this.plot = new Plot(title, () => this.#drawLegend());
    this.plot.steps = WINDOW_S + 1;
    this.plot.area.append(this.#canvas, this.#cursor);
    this.#draw();
  }

  /** @param {Sample} sample */
  add(sample) {
    this.#samples = this.#samples.filter(({ atMs }) => atMs >= sample.atMs - WINDOW_MS);
    this.#samples.push(sample);
    this.#draw();
  }

  /** In hundredths of the width. @param {Sample} sample */
  #xOf({ atMs }) {
    return 100 - ((this.#samples[this.#samples.length - 1].atMs - atMs) / WINDOW_MS) * 100;
  }

  #draw() {
    const top = roundTop(Math.max(this.leastTop, ...this.#samples.flatMap((s) => s.values ?? [])));
    const paths = this.series.flatMap(({ tone }, index) => {
      const runs = runsOf(
        this.#samples.map((s) => s.values && [this.#xOf(s), 100 - (s.values[index] / top) * 100]),
      );
      // "h0" gives a lone point something to show.
      const line = runs.map((run) => `M${run.join(" ")}h0`);
      const shade = runs.map((run) => `M${run.join(" ")}V100H${run[0][0]}Z`);
      return [
        svg("path", { class: `line ${tone}`, d: line.join("") }),
        svg("path", { class: `shade ${tone}`, d: shade.join("") }),
      ];
    });
    this.#canvas.replaceChildren(...paths.reverse());
    const emptyNote = this.#samples.length ? "Nothing to measure in this minute" : "Measuring…";
    this.plot.setNote(this.#samples.some(({ values }) => values) ? "" : emptyNote);
    this.plot.setAxes(X_LABELS, top, this.format);
    this.#drawLegend();
  }

  #drawLegend() {
    const { pointed } = this.plot;
    const x = ((pointed ?? WINDOW_S) / WINDOW_S) * 100;
    const sample = this.#samples.findLast((each) => this.#xOf(each) <= x);
    this.#cursor.hidden = pointed === null;
    this.#cursor.style.left = `${x}%`;
    const keys = this.series.map(({ name, tone }, index) => {
      const value = sample?.values ? this.format(sample.values[index]) : "–";
      return element("span", `key ${tone}`, name, element("b", "", value));
    });
    this.plot.legend.replaceChildren(...keys);
  }
}
