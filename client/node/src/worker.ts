// Runs handlers, and tells the subscriber's thread how each ended.

import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { type Answer, RefusedError, Verdict } from "./errors.js";
import { Job } from "./results.js";
import { type Servers, TIMEOUT_MS_MAX } from "./servers.js";
import type { Order, Report, Settings } from "./subscriber.js";
import * as words from "./words.js";

/** Return to finish the job. Throw to have it retried, or throw RetryAfter, Snooze or GiveUp. */
export type Handler = (job: Job) => unknown;

export interface Logger {
  warn(message: string, error?: unknown): void;
}

export interface WorkOptions {
  /** The most jobs to run at once: 1 by default. */
  concurrency?: number;
  /** How long this process may freeze before its jobs go to another: 30,000 ms by default. */
  lease?: number;
  /** After so many milliseconds an attempt fails, and the job's `signal` is aborted. */
  timeout?: number;
  /** Stops the worker. Without one, the first SIGTERM or SIGINT does. */
  signal?: AbortSignal;
}

export async function work(
  servers: Servers,
  logger: Logger,
  queue: string,
  handler: Handler,
  options: WorkOptions,
): Promise<void> {
  const { concurrency = 1, lease = 30_000, timeout, signal } = options;
  for (const [name, value] of Object.entries({ concurrency, lease, timeout: timeout ?? 1 }))
    if (!(typeof value === "number" && value > 0 && value <= TIMEOUT_MS_MAX))
      throw new RangeError(`${name} cannot be ${value}`);
  const settings: Settings = {
    servers: servers.options,
    queue: words.queue(queue),
    concurrency,
    lease,
    timeout,
  };
  if (signal?.aborted) return;
  // The program's own flags, such as --import, are not for this thread.
  const thread = new Worker(new URL("./subscriber.js", import.meta.url), {
    workerData: settings,
    execArgv: [],
  });
  const timed = new Map<number, Job>();
  let answers: Exclude<Order, "stop"> | undefined;
  let refusal: RefusedError | undefined;

  function answer(number: number, other?: Answer): void {
    if (!answers) {
      answers = { done: [], others: [] };
      process.nextTick(() => {
        thread.postMessage(answers);
        answers = undefined;
      });
    }
    if (other) answers.others.push([number, other]);
    else answers.done.push(number);
  }

  async function handle(number: number, job: Job): Promise<void> {
    if (timeout) timed.set(number, job);
    try {
      await handler(job);
      answer(number);
    } catch (error) {
      answer(number, error instanceof Verdict ? error.answer : ["NACK", words.failure(error)]);
      if (!(error instanceof Verdict))
        logger.warn(`job ${job.id} of queue ${job.queue} failed`, error);
    }
    timed.delete(number);
  }

  function start(text: string, { buffer }: Uint8Array): void {
    const lines = text.split("\n");
    for (let place = 0, first = 0; place + 1 < lines.length; place += 2) {
      const [number, inQueue, id, dueMs, attempt, end] = lines[place].split(" ");
      const payload = Buffer.from(buffer, first, Number(end) - first);
      first = Number(end);
      void handle(
        Number(number),
        new Job(inQueue, id, new Date(Number(dueMs)), Number(attempt), payload, lines[place + 1]),
      );
    }
  }

  thread.on("message", (report: Report) => {
    if (report.kind === "jobs") start(report.lines, report.payloads);
    else if (report.kind === "warning") logger.warn(report.message);
    else if (report.kind === "refusal") refusal = new RefusedError(report.message);
    else {
      const job = timed.get(report.number);
      if (!job) return;
      logger.warn(`job ${job.id} of queue ${job.queue} ${report.why}`);
      Job.abort(job, new DOMException(report.why, "TimeoutError"));
    }
  });

  // Once these are gone, a second signal ends the process as usual.
  const stopListening = () => {
    signal?.removeEventListener("abort", stop);
    process.off("SIGINT", stop).off("SIGTERM", stop);
  };
  const stop = () => {
    stopListening();
    thread.postMessage("stop" satisfies Order);
  };
  if (signal) signal.addEventListener("abort", stop);
  else process.on("SIGINT", stop).on("SIGTERM", stop);
  await once(thread, "exit").finally(stopListening);
  if (refusal) throw refusal;
}
