// Each command as a value: its words, and how to read its reply. Nothing here does I/O.
// A client has a method of the same name for each, and its `batch` takes them as they are.

import { OutcomeUnknownError } from "./errors.js";
import type * as options from "./options.js";
import { type Duration, READING_VERBS, type When } from "./options.js";
import type { Cancellation, Fields, Job, JobEvent, Scheduled, StoredJob } from "./results.js";
import { jobEvent, storedJob, takenJob } from "./results.js";
import * as words from "./words.js";

const TAKE_WAIT_MS_MAX = 60_000;

export interface Command<T> {
  verb: string;
  subject: string;
  given?: object;
  /** It gets an id as it is encoded, so each use of the command makes a job. */
  makesId?: boolean;
  /** What follows the options. */
  ending?: string;
  payload?: string | Buffer;
  /** Whether a second one is harmless, so that it is sent again if its outcome is unknown. */
  repeatable?: boolean;
  /** How long the daemon may hold the reply back. */
  waitMs?: number;
  decode: (reply: string) => T;
}

/** A listing, as the command for the page after a cursor. */
export type Pages<T> = (after?: string) => Command<{ entries: T[]; next?: string }>;

function command<T>(
  verb: string,
  subject: string,
  decode: (reply: string) => T,
  given?: object,
): Command<T> {
  return { verb, subject, given, decode, repeatable: READING_VERBS.has(verb) };
}

function pages<T>(
  verb: string,
  subject: string,
  given: object,
  member: string,
  entry: (fields: Fields) => T,
): Pages<T> {
  const decode = (reply: string) => {
    const page = json<Fields>(reply);
    return {
      entries: (page[member] as Fields[]).map(entry),
      next: page.next as string | undefined,
    };
  };
  return (after) => command(verb, subject, decode, { ...given, after });
}

const json = <T>(reply: string): T => JSON.parse(reply.slice("OK ".length)) as T;
const nothing = (): void => {};
const found = (reply: string): boolean => reply === "OK";
const maybeQueue = (queue?: string): string => (queue === undefined ? "" : words.queue(queue));
const byReceipt = (receipt: string): string => words.name("a receipt", receipt);

function count(reply: string): number {
  const [, done, partial] = reply.split(" ");
  if (partial)
    throw new OutcomeUnknownError(`${done} jobs were done, but a shard was away: call it again`);
  return Number(done);
}

function scheduled(reply: string, done: Scheduled["outcome"] = "created"): Scheduled {
  const [status, id, dueMs, ...flags] = reply.split(" ");
  const due = new Date(Number(dueMs));
  if (status === "EXISTS") return { id, due, outcome: "exists", late: false, ended: flags[0] };
  return {
    id,
    due,
    outcome: flags.includes("replaced") ? "replaced" : done,
    late: flags.includes("late"),
  };
}

/** Only an earlier try of the same put can have taken an id that was made for it. */
function created(reply: string): Scheduled {
  const [, id, dueMs] = reply.split(" ");
  return { id, due: new Date(Number(dueMs)), outcome: "created", late: false };
}

const changed = (done: "moved" | "updated") => (reply: string) =>
  reply === "NOT_FOUND" ? undefined : scheduled(reply, done);

/** An unset variable must not widen a filter to the whole queue. The daemon refuses null. */
const filter = (given: object): object =>
  Object.fromEntries(Object.entries(given).map(([key, value]) => [key, value ?? null]));

/** Stores a job. Its payload is bytes, text, or any other value as JSON. */
export function put(
  queue: string,
  when: When,
  payload: unknown = "",
  given: options.PutOptions = {},
): Command<Scheduled> {
  const makesId = given.id === undefined;
  return {
    verb: "PUT",
    subject: words.queue(queue),
    given,
    makesId,
    ending: words.when(when),
    payload: words.payload(payload),
    repeatable: makesId,
    decode: makesId ? created : scheduled,
  };
}

/** Removes a job, and says whether that was in time. */
export function cancel(queue: string, id: string): Command<Cancellation> {
  const decode = (reply: string) =>
    reply === "OK" ? "in-time" : reply === "NOT_FOUND" ? "not-found" : "late";
  return command("CANCEL", words.job(queue, id), decode);
}

/** Gives a job a new time and fresh attempts, if there is such a job. */
export function move(
  queue: string,
  id: string,
  when: When,
  given: options.MoveOptions = {},
): Command<Scheduled | undefined> {
  return {
    ...command("MOVE", words.job(queue, id), changed("moved"), given),
    ending: words.when(when),
  };
}

/** Changes a job's payload or options, and keeps its time. null clears an option. */
export function update(
  queue: string,
  id: string,
  { payload, ...given }: options.UpdateOptions & { payload?: unknown },
): Command<Scheduled | undefined> {
  const data = payload === undefined ? undefined : words.payload(payload);
  return { ...command("UPDATE", words.job(queue, id), changed("updated"), given), payload: data };
}

/** A job with its payload, if there is one. */
export function get(queue: string, id: string): Command<StoredJob | undefined> {
  const decode = (reply: string) => (reply === "NOT_FOUND" ? undefined : storedJob(json(reply)));
  return command("GET", words.job(queue, id), decode);
}

/** A queue's jobs, soonest first. `limit` is the size of a page. */
export function list(queue: string, given: options.ListOptions = {}): Pages<StoredJob> {
  return pages("LIST", words.queue(queue), given, "jobs", storedJob);
}

/** The queues and their counts, in name order. */
export function queues(given: options.QueuesOptions = {}): Pages<options.Stats & { name: string }> {
  return pages("QUEUES", "", given, "queues", (fields) => ({
    ...fields,
    name: String(fields.name),
  }));
}

/** What has happened to a queue's jobs, newest first. */
export function history(queue: string, given: options.HistoryOptions = {}): Pages<JobEvent> {
  return pages("HISTORY", words.queue(queue), given, "events", jobEvent);
}

/** A queue's jobs, with all that `restore` needs. */
export function dump(queue: string, given: options.DumpOptions = {}): Pages<StoredJob> {
  return pages("DUMP", words.queue(queue), given, "jobs", storedJob);
}

/** Stores a job with its past, as `dump` showed it. */
export function restore(
  queue: string,
  when: When,
  payload: unknown,
  given: options.RestoreOptions,
): Command<Scheduled> {
  const job = { ending: words.when(when), payload: words.payload(payload) };
  return { ...command("RESTORE", words.queue(queue), scheduled, given), ...job };
}

/** The counters of the daemon, or of one queue. */
export function stats(queue?: string): Command<options.Stats> {
  return command("STATS", maybeQueue(queue), json<options.Stats>);
}

/** Counts of the waiting jobs, by when they fall due. */
export function timeline(
  queue?: string,
  given: options.TimelineOptions = {},
): Command<{ from_ms: number; bucket_ms: number; counts: number[] }> {
  return command("TIMELINE", maybeQueue(queue), (reply) => json(reply), given);
}

/** Recent rates, backlog and lateness, in steps. */
export function trends(queue?: string, given: options.TrendsOptions = {}): Command<Fields> {
  return command("TRENDS", maybeQueue(queue), json<Fields>, given);
}

/** The places that a queue's webhooks go to, with their states. */
export function endpoints(queue: string, given: options.EndpointsOptions = {}): Pages<Fields> {
  return pages("ENDPOINTS", words.queue(queue), given, "endpoints", (fields) => fields);
}

/** Changes the settings that are given, and returns them all. null restores a default. */
export function settings(queue: string, given?: options.QueueOptions): Command<Fields> {
  return { ...command("QUEUE", words.queue(queue), json<Fields>, given), repeatable: !given };
}

/** Stops a queue's deliveries. */
export function pause(queue: string): Command<void> {
  return command("PAUSE", words.queue(queue), nothing);
}

/** Lets a paused queue deliver again. */
export function resume(queue: string): Command<void> {
  return command("RESUME", words.queue(queue), nothing);
}

/** Makes dead jobs ready, all or those that match, and counts them. */
export function revive(queue: string, given: options.ReviveOptions = {}): Command<number> {
  return command("REVIVE", words.queue(queue), count, filter(given));
}

/** Removes jobs, all or those that match, and counts them. */
export function purge(queue: string, given: options.PurgeOptions = {}): Command<number> {
  return command("PURGE", words.queue(queue), count, filter(given));
}

/** Leases jobs that are due. Nothing renews these leases: answer each by its receipt. */
export function take(queue: string, given: options.TakeOptions = {}): Command<Job[]> {
  const decode = (reply: string) => json<{ jobs: Fields[] }>(reply).jobs.map(takenJob);
  const waitMs = typeof given.wait === "string" ? TAKE_WAIT_MS_MAX : given.wait;
  return { verb: "TAKE", subject: words.queue(queue), given, decode, waitMs };
}

/** Ends a taken job as done. False if the receipt is too old, as for the next three. */
export function ack(receipt: string): Command<boolean> {
  return command("ACK", byReceipt(receipt), found);
}

/** Fails a taken job. It comes again at `when`, or after the backoff; with "dead", never. */
export function nack(
  receipt: string,
  { when, reason = "" }: { when?: When; reason?: string } = {},
): Command<boolean> {
  const ending = `${when === undefined ? "" : words.when(when)} ${words.reason(reason)}`;
  return { ...command("NACK", byReceipt(receipt), found), ending };
}

/** Starts a taken job's lease again. */
export function touch(receipt: string): Command<boolean> {
  return command("TOUCH", byReceipt(receipt), found);
}

/** Gives a taken job back, at no cost in attempts. */
export function release(receipt: string, delay?: Duration): Command<boolean> {
  return command("RELEASE", byReceipt(receipt), found, { delay });
}

/** The nodes and shards of a cluster. */
export function cluster(): Command<{ nodes: Fields[]; shards: Fields[] }> {
  return command("CLUSTER", "", (reply) => json(reply));
}

/** Sees that the daemon answers. */
export function ping(): Command<void> {
  return command("PING", "", nothing);
}
