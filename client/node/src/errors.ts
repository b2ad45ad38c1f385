// What a call rejects with, and what a handler throws to choose its job's fate.

import type { Duration, When } from "./options.js";
import * as words from "./words.js";

/** A call failed. The subclass tells whether it may have changed anything. */
export class DelayqError extends Error {
  override name = this.constructor.name;
  /** After a batch, whose first error this is: the result or the error of each command. */
  declare results?: readonly unknown[];
}

/** The daemon answered with an error, and nothing has changed. */
export class RefusedError extends DelayqError {
  /** The protocol's error code, such as "range" or "full". */
  readonly code = this.message.split(":")[0];
}

/** The command never left this process, so it is safe to repeat. */
export class NotSentError extends DelayqError {}

/** The command was sent, and may or may not have taken effect. */
export class OutcomeUnknownError extends DelayqError {}

/** A command without its tag, which goes between these two. */
export type Answer = readonly [verb: string, words: string];

export class Verdict extends Error {
  override name = this.constructor.name;

  constructor(
    message: string,
    readonly answer: Answer,
  ) {
    super(message);
  }
}

/** Fail this attempt, and try again at this time in place of the queue's backoff. */
export class RetryAfter extends Verdict {
  constructor(when: When, reason: unknown = "") {
    super("to be retried", ["NACK", `${words.when(when)} ${words.failure(reason)}`]);
  }
}

/** Have the job come back after a delay, at no cost in attempts. */
export class Snooze extends Verdict {
  constructor(delay: Duration) {
    super("snoozed", ["RELEASE", `delay=${words.when(delay)}`]);
  }
}

/** Try no more: the job is kept as dead. */
export class GiveUp extends Verdict {
  constructor(reason: unknown = "") {
    super("given up", ["NACK", `dead ${words.failure(reason)}`]);
  }
}

/** Whether a failure may go away by itself. */
export function isPassing(error: unknown): boolean {
  return !(error instanceof RefusedError) || error.code === "unavailable" || error.code === "full";
}
