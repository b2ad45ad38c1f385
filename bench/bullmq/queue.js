// BullMQ as a delay queue. Prints the figures of groups/languages.c's rows, in their order, as JSON.
// Usage: node queue.js '{"port":6379,"seconds":0.5,"bytes":100,"duePerSecond":1000}'

import { randomUUID } from "node:crypto";
import { Queue, Worker } from "bullmq";

const HOUR_MS = 3_600_000;
const CONCURRENCY = 256;
/** @type {{ port: number, seconds: number, bytes: number, duePerSecond: number }} */
const { port, seconds, bytes, duePerSecond } = JSON.parse(process.argv[2]);
const connection = { host: "127.0.0.1", port };
const data = "x".repeat(bytes);

/** @typedef {{ delay?: number, timestamp?: number }} When */

/** @param {When} when */
function job(when) {
  return { name: "job", data, opts: { jobId: randomUUID(), removeOnComplete: true, ...when } };
}

/**
 * Close the queue, which must hold this many jobs.
 * @param {InstanceType<typeof Queue>} queue
 * @param {number} expected
 * @returns {Promise<void>}
 */
async function close(queue, expected) {
  const held = await queue.getJobCountByTypes("waiting", "active", "delayed", "failed");
  if (held !== expected) throw new Error(`it holds ${held} jobs, but should hold ${expected}`);
  await queue.close();
}

/**
 * Add jobs to a new queue for `seconds`, in several lanes that each wait for their last batch.
 * @param {number} lanes
 * @param {number} batch
 * @param {() => number} delayMs
 * @returns {Promise<{ name: string, count: number, perSecond: number }>}
 */
async function put(lanes, batch, delayMs = () => Math.round((2 + 24 * Math.random()) * HOUR_MS)) {
  const queue = new Queue(randomUUID().slice(0, 8), { connection });
  await queue.waitUntilReady();
  const beganMs = performance.now();
  let count = 0;
  const lane = async () => {
    do {
      const jobs = Array.from({ length: batch }, () => job({ delay: delayMs() }));
      await (batch > 1 ? queue.addBulk(jobs) : queue.add(jobs[0].name, data, jobs[0].opts));
      count += batch;
    } while (performance.now() - beganMs < seconds * 1000);
  };
  await Promise.all(Array.from({ length: lanes }, lane));
  const perSecond = (count * 1000) / (performance.now() - beganMs);
  await close(queue, count);
  return { name: queue.name, count, perSecond };
}

/**
 * Finish all of a queue's jobs, and return how many that were in a second.
 * @param {{ name: string, count: number }} backlog
 * @param {(job: { opts: When }) => void} onArrival
 * @returns {Promise<number>}
 */
async function work({ name, count }, onArrival = () => {}) {
  const settings = { connection, concurrency: CONCURRENCY, autorun: false };
  const handle = async (/** @type {{ opts: When }} */ each) => onArrival(each);
  const worker = new Worker(name, handle, settings);
  await worker.waitUntilReady();
  const beganMs = performance.now();
  await new Promise((resolve, reject) => {
    let finished = 0;
    worker.on("completed", () => ++finished === count && resolve(undefined));
    worker.on("failed", (/** @type {unknown} */ _job, /** @type {Error} */ error) => reject(error));
    worker.run().catch(reject);
  });
  const perSecond = (count * 1000) / (performance.now() - beganMs);
  await worker.close();
  await close(new Queue(name, { connection }), 0);
  return perSecond;
}

/**
 * How late each job of an even series arrives, in rising order. All are put ahead of time.
 * @returns {Promise<number[]>}
 */
async function lateness() {
  const queue = new Queue("timely", { connection });
  const count = Math.ceil(seconds) * duePerSecond;
  const timestamp = Date.now();
  const delay = (/** @type {number} */ i) =>
    Math.round((Math.ceil(seconds) + i / duePerSecond) * 1000);
  await queue.addBulk(Array.from({ length: count }, (_, i) => job({ timestamp, delay: delay(i) })));
  await close(queue, count);
  /** @type {number[]} */
  const lateUs = [];
  await work({ name: queue.name, count }, ({ opts }) => {
    const nowMs = performance.timeOrigin + performance.now();
    lateUs.push(Math.round((nowMs - timestamp - Number(opts.delay)) * 1000));
  });
  return lateUs.sort((a, b) => a - b);
}

// The first round warms up the compiler.
await work(await put(50, 1, () => 0));
const puts = [await put(1, 1), await put(50, 1), await put(8, 256)];
const delivered = await work(await put(8, 256, () => 0));
const lateUs = await lateness();
const ranks = [0.5, 0.99].map((share) => lateUs[Math.ceil(lateUs.length * share) - 1]);
const figures = [...puts.map((each) => each.perSecond), delivered, ...ranks];
console.log(JSON.stringify({ figures, lateUs }));
