import { putJob } from "../dialogs/put.js";
import { action } from "../lib/controls.js";
import { get, isRefusal, link } from "../lib/daemon.js";
import { find, fromTemplate, setFacts, setText } from "../lib/dom.js";
import { bytes, count, micros, span } from "../lib/format.js";
import { setPlace } from "../lib/place.js";
import { poll } from "../lib/poll.js";
import { clusterPanel } from "../panels/cluster.js";
import { queuesPanel } from "../panels/queues.js";
import { Tiles } from "../panels/tiles.js";
import { timelinePanel } from "../panels/timeline.js";
import { trendsPanel } from "../panels/trends.js";
import { firstQueue, welcomePanel } from "../panels/welcome.js";

/** @typedef {import("../lib/replies.js").DaemonStats} DaemonStats */

/** @param {DaemonStats} stats @returns {[string, string][]} */
const factsOf = (stats) => [
  ["Queues", count(stats.queues)],
  ["Connections", count(stats.connections)],
  ["Memory", bytes(stats.memory_bytes)],
  ["Journal", bytes(stats.journal_bytes)],
  ["Sync p99", micros(stats.sync_p99_us)],
  ["Up", span(stats.uptime_s * 1000)],
];

/** @param {AbortSignal} ended */
export function overview(ended) {
  const view = find(fromTemplate("overview"), ".view");
  const welcome = welcomePanel();
  /** Null if the token may not see them. @type {DaemonStats | null | undefined} */
  let stats;
  let hasNoQueues = false;

  function arrange() {
    const isNew = hasNoQueues && stats !== undefined && !stats?.put;
    welcome.fill();
    // It stays after the first job, for its second command.
    welcome.card.hidden &&= !isNew;
    view.classList.toggle("new", isNew);
    view.classList.toggle("limited", stats === null);
  }

  const queues = queuesPanel(ended, (isEmpty) => {
    hasNoQueues = isEmpty;
    arrange();
  });
  const tiles = new Tiles(queues, (state) =>
    setPlace({ sort: state, having: state, name: "", pages: "" }),
  );
  const trends = trendsPanel(ended, "", (loaded) => tiles.showTrends(loaded));
  const totals = [tiles.card, trends, timelinePanel(ended, ""), clusterPanel(ended)];
  totals.forEach((panel) => panel.classList.add("total"));
  view.append(welcome.card, ...totals.toSpliced(2, 0, queues));
  action(view, "put", () => putJob(hasNoQueues ? firstQueue() : link.prefix));

  poll(ended, tiles.card, [], async (signal) => {
    stats = await /** @type {Promise<DaemonStats>} */ (get("v1/stats", {}, signal)).catch(
      (error) => {
        if (!isRefusal(error, "denied") || !link.prefix) throw error;
        return null;
      },
    );
    arrange();
    find(view, ".limit").hidden = stats !== null;
    setText(find(view, ".limit code"), link.prefix);
    if (!stats) return Infinity;
    tiles.show(stats);
    find(view, ".disk-full").hidden = !stats.disk_full;
    setFacts(find(view, ".facts"), factsOf(stats));
  });
  return view;
}
