// The nodes of a cluster. A daemon that runs alone has none, and shows no panel.

import { ask } from "../lib/daemon.js";
import { count } from "../lib/format.js";
import { hideIfDenied, poll } from "../lib/poll.js";
import { Table } from "../lib/table.js";

/**
 * @typedef {{id: number, address: string}
 *   & Record<"self" | "silent" | "takes_shards", boolean>} Member
 * @typedef {{shard: number, owner: number | null, lag: number | null}} Shard
 * @typedef {{name: string, address: string, role: string, tone: string, shards: Shard[]}} Row
 */

/** @param {Row} row */
const mostLag = ({ shards }) => Math.max(0, ...shards.map(({ lag }) => lag ?? 0));

/** @type {import("../lib/table.js").Column<Row>[]} */
const COLUMNS = [
  { heading: "Node", style: "wide", text: ({ name }) => name },
  { heading: "Role", text: ({ role }) => role, badge: ({ tone }) => tone },
  { heading: "Address", text: ({ address }) => address },
  { heading: "Shards", style: "number", text: ({ shards }) => count(shards.length) },
  { heading: "Standby lag", style: "number", text: (row) => count(mostLag(row)) },
];

/** @param {Member} node */
function roleOf({ self, silent, takes_shards: takesShards }) {
  if (silent) return { role: "Silent", tone: "danger" };
  if (self) return { role: "This node", tone: "waiting" };
  return { role: takesShards ? "Peer" : "Takes no shards", tone: "" };
}

/** @param {Member[]} nodes @param {Shard[]} shards @returns {Row[]} */
function rowsOf(nodes, shards) {
  const rows = nodes.map((node) => ({
    name: String(node.id),
    address: node.address,
    ...roleOf(node),
    shards: shards.filter(({ owner }) => owner === node.id),
  }));
  const orphans = shards.filter(({ owner }) => !nodes.some(({ id }) => id === owner));
  const nobody = { name: "–", address: "", role: "No owner", tone: "danger", shards: orphans };
  return orphans.length ? [...rows, nobody] : rows;
}

/** @param {AbortSignal} ended */
export function clusterPanel(ended) {
  const table = new Table("Cluster", COLUMNS);
  table.card.hidden = table.form.hidden = true;

  /** @param {AbortSignal} signal */
  async function load(signal) {
    /** @type {{nodes: Member[], shards: Shard[]}} */
    const { nodes, shards } = await ask("CLUSTER", signal);
    const rows = rowsOf(nodes, shards);
    table.show(rows, null);
    table.card.hidden = !rows.length;
    return rows.length > 0;
  }
  poll(ended, load, hideIfDenied(table.card));
  return table.card;
}
