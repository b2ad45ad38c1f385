// A worker's connection: it subscribes, renews leases, and comes back after each break.
// This file runs as a thread of its own, so that no handler can hold up a renewal.

import { setTimeout as sleep } from "node:timers/promises";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import type { Connection } from "./connection.js";
import { type Answer, isPassing } from "./errors.js";
import type { Outcome } from "./framing.js";
import { ACK, Leases } from "./leases.js";
import { pauseMs, type ServerOptions, Servers } from "./servers.js";
import * as words from "./words.js";

export interface Settings {
  servers: ServerOptions;
  queue: string;
  concurrency: number;
  lease: number;
  timeout?: number;
}

/** Jobs cross as one text and one buffer, which costs far less than an object for each. */
export type Report =
  | { kind: "jobs"; lines: string; payloads: Uint8Array }
  | { kind: "timeout"; number: number; why: string }
  | { kind: "warning"; message: string }
  | { kind: "refusal"; message: string };

export type Order = "stop" | { done: number[]; others: [number, Answer][] };

const RENEWALS_PER_LEASE = 3;
const RENEW_EVERY_MS_MAX = 1000;

const settings = workerData as Settings;
const port = parentPort as MessagePort;
const report = (message: Report, transfer?: ArrayBuffer[]): void =>
  port.postMessage(message, transfer);
const warn = (message: string): void => report({ kind: "warning", message });
const servers = new Servers(settings.servers);
const leases = new Leases(settings.concurrency, warn);
let connection: Connection | undefined;
let prefetch = settings.concurrency; // as the daemon was last told
let isStepDue = false;
let isEnding = false;
let patience: NodeJS.Timeout | undefined;

function send(line: string, onReply?: (outcome: Outcome) => void): void {
  void connection?.send([`${line}\r\n`], servers.silenceMs).then(([outcome]) => {
    onReply?.(outcome);
    step();
  });
}

function subscription(): string {
  prefetch = leases.prefetch;
  if (!prefetch) return `UNSUB ${settings.queue}`;
  return `SUB ${settings.queue} prefetch=${prefetch} lease=${words.when(settings.lease)} meta=yes`;
}

function resize(open: Connection): void {
  if (leases.isStopping || leases.prefetch === prefetch) return;
  if (leases.prefetch < prefetch) leases.releaseWaiting();
  send(subscription(), (outcome) => {
    if (typeof outcome !== "string") open.abort(outcome.message);
  });
}

function startJobs(): void {
  const started = leases.start();
  if (!started.length) return;
  const payloads = new Uint8Array(
    started.reduce((size, [, { job }]) => size + job.payload.length, 0),
  );
  let [lines, size] = ["", 0];
  for (const [number, lease] of started) {
    const { firing, attempt, payload, meta } = lease.job;
    payloads.set(payload, size);
    size += payload.length;
    lines += `${number} ${firing} ${attempt} ${size}\n${meta}\n`;
    if (settings.timeout) lease.timer = setTimeout(timeOut, settings.timeout, number);
  }
  report({ kind: "jobs", lines, payloads }, [payloads.buffer]);
}

function timeOut(number: number): void {
  const why = `timed out after ${settings.timeout} ms`;
  leases.finish(number, ["NACK", words.reason(why)]);
  report({ kind: "timeout", number, why });
  step();
}

function step(): void {
  isStepDue = false;
  if (connection?.isOpen) {
    // This goes first, or a job that is released would come straight back.
    resize(connection);
    leases.flush(send);
  }
  startJobs();
  if (!leases.isStopping || leases.running.size) return;
  if (leases.isSettled) void end();
  patience ??= setTimeout(end, servers.timeoutMs);
}

function stop(): void {
  if (leases.isStopping) return;
  leases.isStopping = true;
  send(`UNSUB ${settings.queue}`);
  leases.releaseWaiting();
  step();
}

async function end(): Promise<void> {
  if (isEnding) return;
  isEnding = true;
  if (!leases.isSettled)
    warn("some answers did not reach the daemon, so their jobs will come again");
  await connection?.send(["QUIT\r\n"], servers.silenceMs);
  process.exit(); // of this thread alone
}

async function subscribe(fresh: Connection): Promise<void> {
  connection = fresh;
  fresh.onJob = (job) => {
    leases.add(job);
    if (!isStepDue) queueMicrotask(step);
    isStepDue = true;
  };
  // Answers go first, so that the jobs which they end are not delivered again.
  leases.renew(send);
  if (leases.isStopping) return;
  const [outcome] = await fresh.send([`${subscription()}\r\n`], servers.silenceMs);
  if (typeof outcome !== "string") throw outcome;
}

port.on("message", (order: Order) => {
  if (order === "stop") return stop();
  for (const number of order.done) leases.finish(number, ACK);
  for (const [number, answer] of order.others) leases.finish(number, answer);
  step();
});

setInterval(
  () => {
    if (!connection?.isOpen) return;
    leases.renew(send);
    send("PING");
  },
  Math.min(settings.lease / RENEWALS_PER_LEASE, RENEW_EVERY_MS_MAX),
);

for (let failures = 0; ; failures++) {
  let why: string;
  try {
    const fresh = await servers.dial();
    await subscribe(fresh);
    failures = 0;
    why = `${fresh.address}: ${await fresh.broken}`;
  } catch (error) {
    why = (error as Error).message;
    if (!isPassing(error)) {
      report({ kind: "refusal", message: why });
      stop();
    }
  }
  if (connection) servers.leave(connection);
  connection?.abort(why);
  connection = undefined;
  leases.disconnect();
  if (!failures && !leases.isStopping)
    warn(`the worker for ${settings.queue} has no connection: ${why}`);
  await sleep(pauseMs(failures));
}
