// What users build today for delayed webhooks: a BullMQ worker that signs and POSTs each job.
// Usage: node worker.js REDIS_PORT URL WARM_UP_JOBS JOBS CONCURRENCY BYTES | --version

import { createHmac, randomBytes } from "node:crypto";
import { Agent, request } from "node:http";
import { createRequire } from "node:module";
import { Queue, Worker } from "bullmq";

const JOBS_PER_ADD = 1000;
const [port, url, warmUpJobs, jobs, concurrency, bytes] = process.argv.slice(2);
const connection = { host: "127.0.0.1", port: Number(port) };
const agent = new Agent({ keepAlive: true });
const secret = randomBytes(32);

/**
 * @param {{ id?: string, data: string }} job
 * @returns {Promise<void>}
 */
function post({ id, data }) {
  const timestamp = Math.floor(Date.now() / 1000);
  const signature = createHmac("sha256", secret).update(`${id}.${timestamp}.${data}`);
  const headers = {
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${signature.digest("base64")}`,
  };
  return new Promise((resolve, reject) => {
    request(url, { method: "POST", agent, headers }, (answer) => {
      answer.resume().on("end", () => {
        if (answer.statusCode === 204) resolve();
        else reject(new Error(`status ${answer.statusCode}`));
      });
    })
      .on("error", reject)
      .end(data);
  });
}

/**
 * Queue a backlog, and return how many of its jobs a worker finishes in a second.
 * @param {number} count
 * @returns {Promise<number>}
 */
async function drain(count) {
  const queue = new Queue("webhooks", { connection });
  const job = { name: "post", data: "x".repeat(Number(bytes)), opts: { removeOnComplete: true } };
  for (let left = count; left > 0; left -= JOBS_PER_ADD)
    await queue.addBulk(Array(Math.min(left, JOBS_PER_ADD)).fill(job));

  const settings = { connection, concurrency: Number(concurrency), autorun: false };
  const worker = new Worker(queue.name, post, settings);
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
  const left = await queue.getJobCountByTypes("waiting", "active", "delayed", "failed");
  if (left) throw new Error(`${left} jobs are left`);
  await queue.close();
  return perSecond;
}

if (port === "--version") {
  const { version } = createRequire(import.meta.url)("bullmq/package.json");
  console.log(`BullMQ ${version} on Node.js ${process.version}`);
} else {
  await drain(Number(warmUpJobs));
  console.log(`Requests/sec: ${await drain(Number(jobs))}`);
  agent.destroy();
}
