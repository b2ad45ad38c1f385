import { ask } from "../lib/daemon.js";
import { find, fromTemplate, setFacts } from "../lib/dom.js";
import { bytes, count, micros, span } from "../lib/format.js";
import { hideIfDenied, poll } from "../lib/poll.js";
import { clusterPanel } from "../panels/cluster.js";
import { queuesPanel } from "../panels/queues.js";
import { Summary } from "../panels/summary.js";
import { timelinePanel } from "../panels/timeline.js";

/** @param {AbortSignal} ended */
export function overview(ended) {
  const view = fromTemplate("overview");
  const facts = find(view, ".facts");
  const diskFull = find(view, ".banner");
  const summary = new Summary();

  /** @param {AbortSignal} signal */
  async function load(signal) {
    /** @type {import("../lib/daemon.js").DaemonStats} */
    const stats = await ask("STATS", signal);
    summary.show(stats);
    diskFull.hidden = !stats.disk_full;
    setFacts(facts, [
      ["Queues", count(stats.queues)],
      ["Connections", count(stats.connections)],
      ["Memory", bytes(stats.memory_bytes)],
      ["Journal", bytes(stats.journal_bytes)],
      ["Sync p99", micros(stats.sync_p99_us)],
      ["Up", span(stats.uptime_s * 1000)],
    ]);
  }
  poll(ended, load, hideIfDenied(summary.tiles, summary.charts));

  view.append(summary.tiles, summary.charts, timelinePanel(ended).card);
  view.append(queuesPanel(ended), clusterPanel(ended));
  return view;
}
