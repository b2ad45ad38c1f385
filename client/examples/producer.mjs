#!/usr/bin/env node
// Put one job: producer.mjs QUEUE ID WHEN < payload
import { buffer } from "node:stream/consumers";
import { Client } from "delayq";

const [queue, id, when] = process.argv.slice(2);
const job = await new Client().put(queue, when, await buffer(process.stdin), { id });
console.log(job.outcome, job.id, job.due.toISOString());
