export { Client, type ClientOptions } from "./client.js";
export * as commands from "./commands.js";
export type { Command } from "./commands.js";
export {
  DelayqError,
  GiveUp,
  NotSentError,
  OutcomeUnknownError,
  RefusedError,
  RetryAfter,
  Snooze,
} from "./errors.js";
export type * from "./options.js";
export {
  type Cancellation,
  Job,
  type JobEvent,
  type Scheduled,
  type StoredJob,
} from "./results.js";
export type { Handler, WorkOptions } from "./worker.js";
