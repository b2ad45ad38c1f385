import { confirmBulk, PURGE, REVIVE } from "../dialogs/bulk.js";
import { showJob } from "../dialogs/job.js";
import { putJob } from "../dialogs/put.js";
import { editSettings } from "../dialogs/settings.js";
import { action, announce, setEnabled } from "../lib/controls.js";
import { call, get, pathOf } from "../lib/daemon.js";
import { find, fromTemplate, setBadge, setFacts, setText } from "../lib/dom.js";
import { placed, setPlace, watchPlace } from "../lib/place.js";
import { poll } from "../lib/poll.js";
import { endpointsPanel } from "../panels/endpoints.js";
import { errorsPanel } from "../panels/errors.js";
import { eventsPanel } from "../panels/events.js";
import { jobsPanel } from "../panels/jobs.js";
import { statusOf } from "../panels/queues.js";
import { Tiles } from "../panels/tiles.js";
import { timelinePanel } from "../panels/timeline.js";
import { trendsPanel } from "../panels/trends.js";

/**
 * @typedef {import("../lib/replies.js").Stats} Stats
 * @typedef {import("../lib/replies.js").QueuePage} QueuePage
 */

/** @param {Record<string, unknown>} settings @returns {[string, string][]} */
const factsOf = (settings) =>
  Object.entries(settings)
    .filter(([name, value]) => value && name !== "paused")
    .map(([name, value]) => [name, String(value)]);

/** @param {AbortSignal} ended @param {string} queue */
function followJob(ended, queue) {
  let shown = new AbortController();
  function follow() {
    shown.abort();
    shown = new AbortController();
    if (placed("job") && !ended.aborted) showJob(shown.signal, queue, placed("job"));
  }
  ended.addEventListener("abort", () => shown.abort());
  watchPlace(ended, ["job"], follow);
  // Once the view is on the page.
  queueMicrotask(follow);
}

/** @param {AbortSignal} ended @param {string} queue @param {string} overviewHref */
export function queueView(ended, queue, overviewHref) {
  const view = find(fromTemplate("queue"), ".view");
  find(view, "h1").textContent = queue;
  find(view, ".crumb").setAttribute("href", overviewHref);
  const jobs = jobsPanel(ended, queue);
  const tiles = new Tiles(jobs, (state) => setPlace({ state, prefix: "", pages: "" }));
  find(view, ".settings").before(
    tiles.card,
    trendsPanel(ended, queue, (trends) => tiles.showTrends(trends)),
    endpointsPanel(ended, queue),
    errorsPanel(ended, queue),
    jobs,
    eventsPanel(ended, "Recent history", queue, {}, "events"),
    timelinePanel(ended, queue),
  );

  let isPaused = false;
  /** @param {boolean} paused */
  function showPaused(paused) {
    isPaused = paused;
    setText(pauseButton, paused ? "Resume" : "Pause");
  }
  const pauseButton = action(view, "pause", async () => {
    const pauses = !isPaused;
    await call("POST", pathOf(queue, pauses ? "pause" : "resume"));
    showPaused(pauses);
    announce(pauses ? "Paused." : "Resumed.");
  });
  const reviveButton = action(view, "revive", () => confirmBulk(queue, REVIVE));
  action(view, "purge", () => confirmBulk(queue, PURGE));
  action(view, "put", () => putJob(queue));
  action(view, "settings", () => editSettings(queue));

  poll(ended, tiles.card, [], async (signal) => {
    /** @type {[Stats, QueuePage, Record<string, unknown>]} */
    const [stats, { queues }, settings] = await Promise.all([
      get(pathOf(queue, "stats"), {}, signal),
      get("v1/queues", { prefix: queue, limit: 1 }, signal),
      get(pathOf(queue), {}, signal),
    ]);
    const { text, tone, why } =
      queues[0]?.name === queue ? statusOf(queues[0]) : { text: "Empty", tone: "", why: "" };
    setBadge(find(view, ".title span"), text, tone);
    find(view, ".banner").className = `banner ${tone}`;
    setText(find(view, ".banner"), why);
    tiles.show(stats);
    showPaused(Boolean(stats.paused));
    setEnabled(reviveButton, stats.dead > 0);
    setFacts(find(view, ".settings .facts"), factsOf(settings));
  });
  followJob(ended, queue);
  return view;
}
