import { ask, option, word } from "../lib/daemon.js";
import {
  action,
  confirm,
  find,
  fromTemplate,
  messageOf,
  setFacts,
  setText,
  toast,
} from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { currentPlace } from "../lib/place.js";
import { poll } from "../lib/poll.js";
import { jobsPanel } from "../panels/jobs.js";
import { Summary } from "../panels/summary.js";
import { timelinePanel } from "../panels/timeline.js";
import { showJob } from "./job.js";
import { confirmPurge } from "./purge.js";

/** @param {Record<string, unknown>} settings @returns {[string, string][]} */
const factsOf = (settings) =>
  Object.entries(settings)
    .filter(([name, value]) => value !== null && name !== "paused")
    .map(([name, value]) => [name, String(value)]);

/** @param {AbortSignal} ended @param {string} queue */
export function queueView(ended, queue) {
  const view = fromTemplate("queue");
  find(view, "h1").textContent = queue;
  const pausedBadge = find(view, ".badge");
  const settings = find(view, ".settings");
  const summary = new Summary();
  const timeline = timelinePanel(ended, queue);
  const jobs = jobsPanel(ended, queue);
  settings.before(summary.tiles, jobs.card, timeline.card, summary.charts);
  let isPaused = false;
  let hasDead = false;

  const refreshCounts = poll(ended, async (signal) => {
    /** @type {import("../lib/daemon.js").Stats} */
    const stats = await ask(`STATS ${word(queue)}`, signal);
    summary.show(stats);
    isPaused = Boolean(stats.paused);
    pausedBadge.hidden = !isPaused;
    setText(pauseButton, isPaused ? "Resume" : "Pause");
    hasDead = stats.dead > 0;
    offerRevive();
    setFacts(find(settings, ".facts"), factsOf(await ask(`QUEUE ${word(queue)}`, signal)));
  });

  /** @param {string} outcome */
  function onChange(outcome) {
    toast(outcome);
    refreshCounts();
    timeline.refresh();
    jobs.refresh();
  }

  /**
   * @param {string} verb @param {(reply: {count: number}) => string} describe
   * @param {string} [prefix]
   */
  async function steer(verb, describe, prefix = "") {
    try {
      onChange(describe(await ask(`${verb} ${word(queue)}${option("prefix", prefix)}`)));
    } catch (error) {
      toast(messageOf(error), "danger");
    }
  }

  const pauseButton = action(view, "pause", () =>
    isPaused
      ? steer("RESUME", () => "Resumed.")
      : steer("PAUSE", () => "Paused. Jobs still come in, and none goes out."),
  );
  const reviveButton = action(view, "revive", async () => {
    const { prefix } = jobs.filter;
    const whose = prefix ? ` whose id starts with ${prefix}` : "";
    const question = `Revive every dead job in ${queue}${whose}? They run at once.`;
    if (await confirm(question, "Yes, revive them"))
      steer("REVIVE", ({ count }) => `Revived ${counted(count, "job")}.`, prefix);
  });
  /** Not while the list leaves dead jobs out. */
  function offerRevive() {
    reviveButton.disabled = !hasDead || !["", "dead"].includes(jobs.filter.state);
  }
  jobs.card.addEventListener("click", offerRevive);
  action(view, "purge", () => confirmPurge(queue, jobs.filter, onChange));

  let jobShown = new AbortController();
  function followJob() {
    jobShown.abort();
    jobShown = new AbortController();
    const { job } = currentPlace();
    if (job && !ended.aborted) showJob(jobShown.signal, queue, job, onChange);
  }
  ended.addEventListener("abort", () => jobShown.abort());
  addEventListener("hashchange", followJob, { signal: ended });
  // Once the view is on the page.
  queueMicrotask(followJob);
  return view;
}
