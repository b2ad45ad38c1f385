// What calls return, and the job that a handler gets.

export type Fields = Record<string, unknown>;

/** A job that is on the daemon's disk. With "exists", nothing has changed. */
export interface Scheduled {
  id: string;
  due: Date;
  outcome: "created" | "replaced" | "exists" | "moved" | "updated";
  /** A delivery of what was replaced, moved or updated had or may have started. */
  late: boolean;
  /** With "exists": how the job that has the id ended, if it has. It will not fire. */
  ended?: string;
}

/** With "in-time", the job was never delivered, and never will be. */
export type Cancellation = "in-time" | "late" | "not-found";

/** A job as the daemon has it. `fields` has every member of the reply. */
export interface StoredJob {
  queue: string;
  id: string;
  state: string;
  due: Date;
  attempts: number;
  lastError?: string;
  group?: string;
  payload?: Buffer;
  fields: Fields;
}

/** Something that happened to a job. `fields` has every member of the reply. */
export interface JobEvent {
  id: string;
  event: string;
  at: Date;
  error?: string;
  fields: Fields;
}

const textOf = (value: unknown): string | undefined => (value as string | null) ?? undefined;

function payloadIn(fields: Fields): Buffer | undefined {
  if ("payload_base64" in fields) return Buffer.from(String(fields.payload_base64), "base64");
  return "payload" in fields ? Buffer.from(textOf(fields.payload) ?? "") : undefined;
}

export const storedJob = (fields: Fields): StoredJob => ({
  queue: String(fields.queue),
  id: String(fields.id),
  state: String(fields.state),
  due: new Date(Number(fields.due_ms)),
  attempts: Number(fields.attempts),
  lastError: textOf(fields.last_error),
  group: textOf(fields.group),
  payload: payloadIn(fields),
  fields,
});

export const jobEvent = (fields: Fields): JobEvent => ({
  id: String(fields.id),
  event: String(fields.event),
  at: new Date(String(fields.at)),
  error: textOf(fields.error),
  fields,
});

export function takenJob(fields: Fields): Job {
  const { queue, id, due, attempts, payload = Buffer.alloc(0) } = storedJob(fields);
  return new Job(queue, id, due, attempts, payload, fields);
}

/** One delivery of a job. A job can be delivered more than once. */
export class Job {
  #meta: string | Fields;
  #controller?: AbortController;

  constructor(
    readonly queue: string,
    readonly id: string,
    /** When it fell due. A retry keeps this time. */
    readonly due: Date,
    /** From 1. */
    readonly attempt: number,
    readonly payload: Buffer,
    meta: string | Fields = {},
  ) {
    this.#meta = meta;
  }

  /** Aborts a job's `signal`. A worker does that at its timeout. */
  static abort(job: Job, reason: unknown): void {
    (job.#controller ??= new AbortController()).abort(reason);
  }

  get #fields(): Fields {
    if (typeof this.#meta === "string") this.#meta = JSON.parse(this.#meta) as Fields;
    return this.#meta;
  }

  text(): string {
    return this.payload.toString();
  }

  json<T = unknown>(): T {
    return JSON.parse(this.text()) as T;
  }

  /** Aborted once the worker's timeout has failed this attempt. */
  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  get group(): string | undefined {
    return textOf(this.#fields.group);
  }

  get headers(): Record<string, string> {
    return (this.#fields.headers ?? {}) as Record<string, string>;
  }

  /** Which firing of its series this is, from 1. */
  get firing(): number {
    return Number(this.#fields.firing ?? 1);
  }

  get maxAttempts(): number | undefined {
    return this.#fields.max_attempts as number | undefined;
  }

  get receipt(): string {
    return textOf(this.#fields.receipt) ?? "";
  }
}
