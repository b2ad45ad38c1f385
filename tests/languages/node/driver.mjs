// The driver on the Node.js client. See ../drivers.h.

import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import * as delayq from "../../../client/node/dist/index.js";

const HOUR_MS = 3_600_000;
const [timeout, gate] = process.argv.slice(2);
const client = new delayq.Client({ timeout: Number(timeout) });
const hex = (bytes) => `x${Buffer.from(bytes).toString("hex")}`;

async function handle(job) {
  console.log(`start ${hex(job.id)} ${job.attempt} ${hex(job.payload)}`);
  const order = job.text();
  while (order === "hold" && !existsSync(gate)) await sleep(5);
  while (order === "block" && !existsSync(gate))
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
  if (order === "fail") throw new Error("no\r\nQUIT");
  if (order === "retry") throw new delayq.RetryAfter(HOUR_MS);
  if (order === "snooze") throw new delayq.Snooze(HOUR_MS);
  if (order === "give-up") throw new delayq.GiveUp("never");
}

async function call(verb, words) {
  const values = words.map((word) =>
    word === "-" ? undefined : Buffer.from(word.slice(1), "hex"),
  );
  const [queue, id, , group] = values.map((each) => each?.toString());
  try {
    await (verb === "put"
      ? client.put(queue, 0, values[2], { id, group })
      : client.cancel(queue, id));
    return "ok";
  } catch (error) {
    const known = {
      TypeError: "invalid",
      NotSentError: "not-sent",
      OutcomeUnknownError: "unknown",
    };
    return known[error.name] ?? `refused ${error.code}`;
  }
}

const stop = new AbortController();
let worker;
for await (const line of createInterface({ input: process.stdin })) {
  const [verb, ...words] = line.split(" ");
  if (verb === "work") {
    const [concurrency, lease] = words.slice(1).map(Number);
    worker = client.work(words[0], handle, { concurrency, lease, signal: stop.signal });
  } else if (verb === "stop") {
    stop.abort();
    await worker;
    console.log("stopped");
  } else {
    console.log(`${verb} ${await call(verb, words)}`);
  }
}
