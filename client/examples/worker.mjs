#!/usr/bin/env node
// Work on a queue's jobs as they fall due, until SIGTERM or Ctrl-C: worker.mjs QUEUE
import { Client } from "delayq";

await new Client().work(process.argv[2], async (job) => {
  // Your work goes here. A job can come twice, so make it safe to repeat.
  console.log(job.id, job.text());
});
