// The rows of groups/languages.c, from Node.js: rates.mjs SERVER SECONDS BYTES

import assert from "node:assert/strict";
import { Client, commands } from "delayq";

const [CONCURRENCY, DUE_PER_SECOND, HOUR_MS] = [256, 1000, 3_600_000];
const [server, seconds, bytes] = process.argv.slice(2);
const client = new Client({ server });
const payload = "x".repeat(Number(bytes));

/**
 * Each lane waits for its last batch.
 * @param {number} lanes
 * @param {number} length
 * @param {number} delay
 * @returns {Promise<{ count: number, perSecond: number }>}
 */
async function put(lanes, length, delay) {
  const beganMs = performance.now();
  let count = 0;
  const lane = async () => {
    do {
      if (length === 1) await client.put("q", delay, payload);
      else await client.batch(Array.from({ length }, () => commands.put("q", delay, payload)));
      count += length;
    } while (performance.now() - beganMs < Number(seconds) * 1000);
  };
  await Promise.all(Array.from({ length: lanes }, lane));
  return { count, perSecond: (count * 1000) / (performance.now() - beganMs) };
}

/**
 * @param {number} lanes
 * @param {number} length
 * @returns {Promise<number>}
 */
async function putRate(lanes, length) {
  const { count, perSecond } = await put(lanes, length, 2 * HOUR_MS);
  assert.equal(await client.purge("q"), count);
  return perSecond;
}

/**
 * Timed from the first job, as BullMQ is from when its worker is ready.
 * @param {number} count
 * @param {(job: import("delayq").Job) => void} onJob
 * @returns {Promise<number>}
 */
async function work(count, onJob = () => {}) {
  const stop = new AbortController();
  let [seen, beganMs] = [0, 0];
  const handle = async (/** @type {import("delayq").Job} */ job) => {
    beganMs ||= performance.now();
    onJob(job);
    if (++seen === count) stop.abort();
  };
  await client.work("q", handle, { concurrency: CONCURRENCY, signal: stop.signal });
  return (count * 1000) / (performance.now() - beganMs);
}

// The first round warms up the compiler.
await work((await put(50, 1, 0)).count);
const figures = [await putRate(1, 1), await putRate(50, 1), await putRate(8, 256)];
figures.push(await work((await put(8, 256, 0)).count));

const length = Math.ceil(Number(seconds)) * DUE_PER_SECOND;
const firstMs = Date.now() + 1500;
await client.batch(
  Array.from({ length }, (_, i) => commands.put("q", new Date(firstMs + i), payload)),
);
/** @type {number[]} */
const lateUs = [];
await work(length, ({ due }) =>
  lateUs.push((performance.timeOrigin + performance.now() - due.getTime()) * 1000),
);
lateUs.sort((a, b) => a - b);
console.log(
  "figures",
  ...figures,
  ...[0.5, 0.99].map((share) => lateUs[Math.ceil(length * share) - 1]),
);
