// A line chart of steps in time.

import { element, setText } from "../lib/dom.js";
import { Plot, roundTop } from "../lib/plot.js";

/**
 * @typedef {(number | null)[]} Values null where there is nothing to show
 * @typedef {{name: string, tone: string, values: Values}} Series
 */

/** @param {string} tag @param {Record<string, string>} attributes */
function svg(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

export const canvas = () =>
  svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" });

/**
 * A line with gaps, over its shade.
 * @param {Values} values @param {number} top @param {string} tone
 */
export function curve(values, top, tone) {
  /** @type {string[][][]} */
  const runs = [[]];
  values.forEach((value, step) => {
    const point = [((step + 0.5) / values.length) * 100, 100 - ((value ?? 0) / top) * 100];
    if (value === null) runs.push([]);
    else runs[runs.length - 1].push(point.map((number) => number.toFixed(2)));
  });
  const drawn = runs.filter((run) => run.length);
  const line = drawn.map((run) => `M${run.join(" ")}`);
  // "h0" gives a lone point something to show.
  const dots = drawn.filter((run) => run.length === 1).map(([point]) => `M${point}h0`);
  const shade = drawn.map((run) => `M${run.join(" ")}V100H${run[0][0]}Z`);
  return [
    svg("path", { class: `shade ${tone}`, d: shade.join("") }),
    svg("path", { class: `line ${tone}`, d: line.join("") }),
    svg("path", { class: `line dots ${tone}`, d: dots.join("") }),
  ];
}

/** @param {Values} values */
export const mostOf = (values) => Math.max(0, ...values.map((value) => value ?? 0));

export class Chart {
  /** @type {Series[]} */
  #series = [];
  #canvas = canvas();
  #cursor = element("div", "cursor");
  #unknown = element("div", "unknown");

  /**
   * @param {string} title @param {(value: number) => string} format @param {number} leastTop
   * @param {(step: number | null) => void} onPoint
   */
  constructor(title, format, leastTop, onPoint) {
    this.format = format;
    this.leastTop = leastTop;
    this.plot = new Plot(title, () => onPoint(this.plot.pointed));
    this.plot.area.append(this.#unknown, this.#canvas, this.#cursor);
    this.#cursor.hidden = true;
  }

  /**
   * @param {Series[]} series @param {string[]} xLabels
   * @param {number} unknownShare of the width, from the left @param {string} ifEmpty
   */
  draw(series, xLabels, unknownShare, ifEmpty) {
    const all = series.flatMap(({ values }) => values);
    const top = roundTop(Math.max(this.leastTop, mostOf(all)));
    this.#series = series;
    this.plot.steps = series[0].values.length;
    const curves = series.toReversed().flatMap(({ values, tone }) => curve(values, top, tone));
    this.#canvas.replaceChildren(...curves);
    this.#unknown.style.width = `${unknownShare * 100}%`;
    this.plot.setNote(all.some((value) => value !== null) ? "" : ifEmpty);
    this.plot.setAxes(xLabels, top, this.format);
  }

  /**
   * Show the values of a step, or else of the last.
   * @param {number | null} step @param {string} time
   */
  read(step, time) {
    this.#cursor.hidden = step === null;
    this.#cursor.style.left = `${(((step ?? 0) + 0.5) / this.plot.steps) * 100}%`;
    setText(this.plot.aside, time);
    const keys = this.#series.map(({ name, tone, values }) => {
      const value = values.at(step ?? -1) ?? null;
      return element(
        "span",
        `key ${tone}`,
        name,
        element("b", "", value === null ? "–" : this.format(value)),
      );
    });
    this.plot.legend.replaceChildren(...keys);
  }
}
