#!/usr/bin/env node
// Prints a BullMQ queue's delayed and waiting jobs, for `delayq import`. It changes none of them.
// Usage: bullmq.mjs REDIS_URL QUEUE [PREFIX]

import { Queue } from "bullmq";
import { Redis } from "ioredis";

const PAGE = 1000;
// A delayed job's score is its due time in milliseconds, above 12 bits that keep the order.
const SCORE_PER_MS = 4096;

const [url, name, prefix = "bull"] = process.argv.slice(2);
if (!name) throw new Error("usage: bullmq.mjs REDIS_URL QUEUE [PREFIX]");
const connection = new Redis(url, { retryStrategy: () => null });
const queue = new Queue(name, { connection, prefix, skipMetasUpdate: true });
if (!(await connection.exists(queue.toKey("meta"), queue.toKey("id"))))
  throw new Error(`there is no queue ${name} under the prefix ${prefix}`);

for (const state of ["delayed", "prioritized", "waiting"]) {
  for (
    let first = 0, jobs;
    (jobs = await queue.getJobs([state], first, first + PAGE - 1, true)).length;
    first += PAGE
  ) {
    const scores = jobs.map((/** @type {{ id: string }} */ job) =>
      connection.zscore(queue.toKey("delayed"), job.id),
    );
    for (const [place, job] of jobs.entries()) {
      if (job.repeatJobKey) {
        console.error(`left out: ${job.id} repeats; put it anew, with cron or every`);
        continue;
      }
      const score = await scores[place];
      const line = {
        queue: name,
        id: job.id.replace(/[ \p{Cc}]/gu, encodeURIComponent),
        due_ms: score ? Math.floor(Number(score) / SCORE_PER_MS) : job.timestamp,
        attempts: Math.max(1, job.opts.attempts - job.attemptsMade || 1),
        payload: JSON.stringify({ name: job.name, data: job.data }),
      };
      console.log(JSON.stringify(line));
    }
  }
}
await queue.close();
await connection.quit();
