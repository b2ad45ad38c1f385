// The frame that the charts and the timeline share: axes, and a pointer that reads values off.

import { element, find, fromTemplate } from "./dom.js";

/** The next round number whose half is round too. @param {number} most */
export function roundTop(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 2)));
  return power * ([2, 4, 6, 8].find((digit) => digit * power >= most) ?? 10);
}

/** @param {HTMLElement} axis @param {string[]} labels */
const setLabels = (axis, labels) =>
  axis.replaceChildren(...labels.map((label) => element("span", "", label)));

export class Plot {
  /** The step under the pointer or the arrow keys. @type {number | null} */
  pointed = null;
  steps = 1;

  /** @param {string} title @param {() => void} onPoint */
  constructor(title, onPoint) {
    this.card = find(fromTemplate("plot"), ".plot");
    this.area = find(this.card, ".area");
    this.legend = find(this.card, ".legend");
    this.aside = find(this.card, "header .muted");
    this.card.ariaLabel = find(this.card, "h2").textContent = title;
    this.area.ariaLabel = `Chart: ${title}. The left and right arrow keys read its values.`;

    /** @param {number | null} step */
    const point = (step) => {
      this.pointed = step === null ? null : Math.max(0, Math.min(this.steps - 1, step));
      onPoint();
    };
    /** @param {PointerEvent} event */
    const follow = ({ clientX }) => {
      const box = this.area.getBoundingClientRect();
      point(Math.floor(((clientX - box.left) / box.width) * this.steps));
    };
    this.area.addEventListener("pointerdown", follow);
    this.area.addEventListener("pointermove", follow);
    this.area.addEventListener("keydown", ({ key }) => {
      if (key === "ArrowLeft") point((this.pointed ?? this.steps) - 1);
      if (key === "ArrowRight") point((this.pointed ?? -1) + 1);
    });
    // A finger leaves as soon as it is lifted, and what it has read should stay.
    this.area.addEventListener(
      "pointerleave",
      (event) => event.pointerType === "touch" || point(null),
    );
    this.area.addEventListener("blur", () => point(null));
  }

  /** Shown over a plot that has nothing to draw. @param {string} note */
  setNote(note) {
    this.area.dataset.note = note;
  }

  /** @param {string[]} xLabels @param {number} top @param {(value: number) => string} format */
  setAxes(xLabels, top, format) {
    setLabels(find(this.card, ".x-axis"), xLabels);
    setLabels(find(this.card, ".y-axis"), [format(top), format(top / 2), "0"]);
  }
}
