// A delay queue that lives in PostgreSQL, through its batch calls. Prints jobs per second.
// Usage: node worker.js put|deliver URL SECONDS JOBS ID_BYTES PAYLOAD_BYTES
//        node worker.js install URL | --version

import { randomBytes } from "node:crypto";
import { createRequire } from "node:module";
import { Logger, makeWorkerUtils, run, runMigrations } from "graphile-worker";

const CONNECTIONS = 8;
const JOBS_PER_ADD = 256;
const PREFETCH = 1024;
const CONCURRENT_JOBS = 24;
const TWO_HOURS_MS = 2 * 3600 * 1000;
const [work, connectionString, seconds, jobs, idBytes, payloadBytes] = process.argv.slice(2);
const settings = { connectionString, logger: new Logger(() => () => {}) };

/**
 * @typedef {{
 *   addJobs: (specs: object[]) => Promise<unknown>,
 *   withPgClient: (use: (client: { query: Function }) => unknown) => Promise<any>,
 * }} Utils
 */

/**
 * @param {Utils} utils
 * @param {string} sql
 * @returns {Promise<{ rows: { count: string }[] }>}
 */
function ask(utils, sql) {
  return utils.withPgClient((client) => client.query(sql));
}

/**
 * @param {Utils} utils
 * @param {number} wanted
 * @returns {Promise<void>}
 */
async function checkCount(utils, wanted) {
  const { rows } = await ask(utils, "SELECT count(*) FROM graphile_worker.jobs");
  if (Number(rows[0].count) !== wanted) throw new Error(`${rows[0].count} jobs, not ${wanted}`);
}

/**
 * @param {Utils} utils
 * @param {number} delayMs
 * @returns {Promise<{ count: number, tookMs: number }>}
 */
async function put(utils, delayMs) {
  const payload = "x".repeat(Number(payloadBytes));
  const keyBytes = Math.ceil(Number(idBytes) / 2);
  const beganMs = performance.now();
  let count = 0;
  const addBatches = async () => {
    while (count < Number(jobs) && performance.now() < beganMs + Number(seconds) * 1000) {
      const length = Math.min(JOBS_PER_ADD, Number(jobs) - count);
      const keys = randomBytes(length * keyBytes);
      const runAt = new Date(Date.now() + delayMs);
      count += length;
      await utils.addJobs(
        Array.from({ length }, (_, at) => {
          const jobKey = keys.toString("hex", at * keyBytes, (at + 1) * keyBytes);
          return { identifier: "job", payload, runAt, jobKey };
        }),
      );
    }
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, addBatches));
  const tookMs = performance.now() - beganMs;
  await checkCount(utils, count);
  return { count, tookMs };
}

/**
 * From the first job's start until the last is deleted.
 * @param {Utils} utils
 * @returns {Promise<{ count: number, tookMs: number }>}
 */
async function deliver(utils) {
  const { count } = await put(utils, 0);
  await ask(utils, "VACUUM ANALYZE graphile_worker._private_jobs");
  const batching = { localQueue: { size: PREFETCH }, completeJobBatchDelay: 0 };
  let beganMs = 0;
  let started = 0;
  let finish = () => {};
  const allStarted = new Promise((resolve) => (finish = () => resolve(undefined)));
  const job = () => {
    beganMs ||= performance.now();
    if (++started === count) finish();
  };
  const runner = await run({
    ...settings,
    taskList: { job },
    preset: { worker: { concurrentJobs: CONCURRENT_JOBS, ...batching } },
  });
  await Promise.race([allStarted, runner.promise]);
  await runner.stop();
  const tookMs = performance.now() - beganMs;
  await checkCount(utils, 0);
  return { count, tookMs };
}

if (work === "--version") {
  const { version } = createRequire(import.meta.url)("graphile-worker/package.json");
  console.log(`Graphile Worker ${version} on Node.js ${process.version}`);
} else if (work === "install") {
  await runMigrations(settings);
} else {
  const utils = await makeWorkerUtils(settings);
  await utils.migrate();
  const measure = work === "put" ? () => put(utils, TWO_HOURS_MS) : () => deliver(utils);
  await measure(); // to warm up
  await ask(utils, "TRUNCATE graphile_worker._private_jobs");
  const { count, tookMs } = await measure();
  console.log(`jobs/s = ${(count * 1000) / tookMs}`);
  await utils.release();
}
