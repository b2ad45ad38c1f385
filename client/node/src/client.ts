import { Channel } from "./channel.js";
import * as commands from "./commands.js";
import type { Command, Pages } from "./commands.js";
import { DelayqError, NotSentError, RefusedError } from "./errors.js";
import { encode, type Outcome, type PutHook } from "./framing.js";
import type { Job } from "./results.js";
import { type ServerOptions, Servers } from "./servers.js";
import { type Handler, type Logger, work, type WorkOptions } from "./worker.js";

export interface ClientOptions extends ServerOptions {
  /** May add headers to each job that is put. */
  onPut?: PutHook;
  /** Runs around each handler, which it must call and await. */
  onHandle?: (job: Job, handle: () => unknown) => unknown;
  /** Hears of failed jobs and lost connections: `console` by default. */
  logger?: Logger;
}

const PART_COMMANDS_MAX = 4096;
const PART_BYTES_MAX = 4 * 1024 * 1024;

function abortable<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const onAbort = () => reject(signal.reason);
    signal.addEventListener("abort", onAbort, { once: true });
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", onAbort));
  });
}

function resultsOf<T>(batch: readonly Command<T>[], outcomes: Outcome[]): T[] {
  let first: DelayqError | undefined;
  const results = outcomes.map((outcome, place) => {
    try {
      if (typeof outcome !== "string") throw outcome;
      return batch[place].decode(outcome);
    } catch (error) {
      if (!(error instanceof DelayqError)) throw error;
      first ??= error;
      return error;
    }
  });
  if (!first) return results as T[];
  // A copy, since callers may share an error, and its stack should be the caller's.
  const error = new (first.constructor as typeof DelayqError)(first.message);
  throw Object.defineProperty(error, "results", { value: results });
}

/**
 * Share it: calls are pipelined on one connection, which is opened when first needed. An idle
 * client does not keep the process alive.
 */
export class Client {
  #servers: Servers;
  #channel: Channel;
  #options: ClientOptions;

  constructor(options: ClientOptions = {}) {
    this.#servers = new Servers(options);
    this.#channel = new Channel(this.#servers);
    this.#options = options;
  }

  readonly put = this.#method(commands.put);
  readonly cancel = this.#method(commands.cancel);
  readonly move = this.#method(commands.move);
  readonly update = this.#method(commands.update);
  readonly get = this.#method(commands.get);
  readonly stats = this.#method(commands.stats);
  readonly timeline = this.#method(commands.timeline);
  readonly trends = this.#method(commands.trends);
  readonly settings = this.#method(commands.settings);
  readonly pause = this.#method(commands.pause);
  readonly resume = this.#method(commands.resume);
  readonly revive = this.#method(commands.revive);
  readonly purge = this.#method(commands.purge);
  readonly restore = this.#method(commands.restore);
  readonly take = this.#method(commands.take);
  readonly ack = this.#method(commands.ack);
  readonly nack = this.#method(commands.nack);
  readonly touch = this.#method(commands.touch);
  readonly release = this.#method(commands.release);
  readonly cluster = this.#method(commands.cluster);
  readonly ping = this.#method(commands.ping);
  readonly list = this.#listing(commands.list);
  readonly queues = this.#listing(commands.queues);
  readonly endpoints = this.#listing(commands.endpoints);
  readonly history = this.#listing(commands.history);
  readonly dump = this.#listing(commands.dump);

  /**
   * Sends many commands at once, in order. If any fails, see `DelayqError.results`. After an abort,
   * those that were sent may still take effect.
   */
  async batch<T>(
    batch: readonly Command<T>[],
    { signal }: { signal?: AbortSignal } = {},
  ): Promise<T[]> {
    signal?.throwIfAborted();
    const encoded = batch.map((command) => encode(command, this.#options.onPut));
    const waitMs = batch.reduce((most, { waitMs = 0 }) => Math.max(most, waitMs), 0);
    // Another caller's command would end the wait of a TAKE.
    const channel = waitMs ? new Channel(this.#servers) : this.#channel;
    const outcomes: Outcome[] = [];
    try {
      // A part at a time, so that a long batch holds up no other caller.
      for (let first = 0, end = 0; first < batch.length; first = outcomes.length) {
        const last = Math.min(batch.length, first + PART_COMMANDS_MAX);
        for (let size = 0; end < last && size < PART_BYTES_MAX; end++) size += encoded[end].length;
        const repeatable = batch.slice(first, end).map((command) => command.repeatable ?? false);
        const exchange = channel.exchange(encoded.slice(first, end), repeatable, waitMs, signal);
        outcomes.push(...(await (signal ? abortable(exchange, signal) : exchange)));
        const latest = outcomes[end - 1];
        if (typeof latest === "string" || latest instanceof RefusedError) continue;
        outcomes.length = batch.length;
        outcomes.fill(new NotSentError(`nothing was sent after this: ${latest.message}`), end);
      }
    } finally {
      if (waitMs) void channel.close("the call was aborted");
    }
    return resultsOf(batch, outcomes);
  }

  /** Runs the handler for each job. Resolves after a stop, once running handlers have ended. */
  work(queue: string, handler: Handler, options: WorkOptions = {}): Promise<void> {
    const { onHandle, logger = console } = this.#options;
    const hooked: Handler = onHandle ? (job) => onHandle(job, () => handler(job)) : handler;
    return work(this.#servers, logger, queue, hooked, options);
  }

  /** Waits for the calls in flight, and closes the connection. A later call opens another. */
  close(): Promise<void> {
    return this.#channel.close();
  }

  #method<A extends unknown[], T>(build: (...given: A) => Command<T>): (...given: A) => Promise<T> {
    return async (...given) => (await this.batch([build(...given)]))[0];
  }

  #listing<A extends unknown[], T>(
    build: (...given: A) => Pages<T>,
  ): (...given: A) => AsyncGenerator<T> {
    return (...given) => this.#walk(build(...given));
  }

  async *#walk<T>(page: Pages<T>): AsyncGenerator<T> {
    let after: string | undefined;
    do {
      const [{ entries, next }] = await this.batch([page(after)]);
      yield* entries;
      after = next;
    } while (after);
  }
}
