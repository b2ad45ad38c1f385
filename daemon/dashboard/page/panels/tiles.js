// The jobs in each state, now and of late. Each tile leads to its part of the list below.

import { now } from "../lib/daemon.js";
import { find, fromTemplate, setText } from "../lib/dom.js";
import { count, counted, relative, span } from "../lib/format.js";
import { STATES } from "../lib/replies.js";
import { canvas, curve, mostOf } from "./chart.js";

/** @typedef {import("../lib/replies.js").Stats} Stats */

/** @param {Stats} stats */
function notesOf({ next_due_ms: dueMs, oldest_ready_age_ms: ageMs, subscribers, dead }) {
  return {
    waiting: dueMs === null ? "nothing scheduled" : `next due ${relative(Math.max(dueMs, now()))}`,
    ready: ageMs === null ? "no backlog" : `oldest waited ${span(ageMs)}`,
    leased: counted(subscribers, "subscriber"),
    dead: dead ? "kept until revived" : "none out of attempts",
  };
}

export class Tiles {
  card = find(fromTemplate("tiles"), ".tiles");

  /** @param {HTMLElement} list @param {(state: string) => void} onChoice */
  constructor(list, onChoice) {
    for (const state of STATES) {
      const tile = find(this.card, `.${state}`);
      tile.append(canvas());
      tile.addEventListener("click", () => {
        onChoice(state);
        list.scrollIntoView({ block: "nearest" });
        list.focus({ preventScroll: true });
      });
    }
  }

  /** @param {Stats} stats */
  show(stats) {
    const notes = notesOf(stats);
    for (const state of STATES) {
      const tile = find(this.card, `.tile.${state}`);
      tile.classList.toggle("some", stats[state] > 0);
      setText(find(tile, "b"), count(stats[state]));
      setText(find(tile, "small"), notes[state]);
    }
  }

  /** @param {import("../lib/replies.js").Trends} trends */
  showTrends(trends) {
    for (const state of STATES) {
      const values = trends[state].filter((value) => value !== null);
      const paths = values.length > 1 ? curve(values, Math.max(mostOf(values), 1), state) : [];
      this.card.querySelector(`.tile.${state} svg`)?.replaceChildren(...paths);
    }
  }
}
