// The nodes of a cluster. A daemon that runs alone has none, and shows no panel.

import { get } from "../lib/daemon.js";
import { count } from "../lib/format.js";
import { listing } from "../lib/table.js";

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
export const clusterPanel = (ended) =>
  listing(ended, {
    title: "Cluster",
    columns: COLUMNS,
    async load(_, signal) {
      /** @type {{nodes: Member[], shards: Shard[]}} */
      const { nodes, shards } = await get("v1/cluster", {}, signal);
      return { items: rowsOf(nodes, shards), restMs: shards.length ? undefined : Infinity };
    },
  });
