import { setTimeout as sleep } from "node:timers/promises";
import type { Connection } from "./connection.js";
import { DelayqError, NotSentError, OutcomeUnknownError, RefusedError } from "./errors.js";
import type { Outcome } from "./framing.js";
import { pauseMs, type Servers } from "./servers.js";

const isUnavailable = (outcome?: Outcome): boolean =>
  outcome instanceof RefusedError && outcome.code === "unavailable";

function mayRepeat(outcome: Outcome | undefined, repeatable: boolean): boolean {
  if (outcome instanceof OutcomeUnknownError) return repeatable;
  return outcome instanceof NotSentError || isUnavailable(outcome);
}

/** The connection that a client's callers share, and the rules for sending a command again. */
export class Channel {
  #servers: Servers;
  #connection?: Connection;
  #dialling?: Promise<Connection | DelayqError>;

  constructor(servers: Servers) {
    this.#servers = servers;
  }

  /** Tries until the timeout. Only the end of the list goes again, which keeps its order. */
  async exchange(
    commands: (string | Buffer)[],
    repeatable: boolean[],
    waitMs: number,
    signal?: AbortSignal,
  ): Promise<Outcome[]> {
    const deadline = performance.now() + this.#servers.timeoutMs;
    const outcomes: Outcome[] = [];
    for (let first = 0, failures = 0; ; failures++) {
      const connection = this.#connection?.isOpen ? this.#connection : await this.#connect();
      signal?.throwIfAborted();
      const limitMs = repeatable.includes(false, first)
        ? this.#servers.timeoutMs
        : this.#servers.silenceMs;
      const rest = commands.slice(first);
      const latest =
        connection instanceof DelayqError
          ? rest.map(() => connection)
          : await connection.send(rest, limitMs + waitMs);
      if (!(connection instanceof DelayqError) && isUnavailable(latest.at(-1)))
        this.#servers.leave(connection);
      latest.forEach((outcome, place) => {
        // A later failure says nothing of an earlier try.
        if (
          typeof outcome === "string" ||
          !(outcomes[first + place] instanceof OutcomeUnknownError)
        )
          outcomes[first + place] = outcome;
      });
      while (mayRepeat(latest.at(-1), repeatable[first + latest.length - 1])) latest.pop();
      first += latest.length;
      if (first === commands.length || performance.now() >= deadline) return outcomes;
      await sleep(Math.min(pauseMs(failures), deadline - performance.now() + 1), undefined, {
        signal,
      });
    }
  }

  /** With `why`, it does not wait for the replies that are owed. */
  async close(why?: string): Promise<void> {
    await this.#dialling;
    if (why) this.#connection?.abort(why);
    this.#connection?.close();
    await this.#connection?.broken;
  }

  #connect(): Promise<Connection | DelayqError> {
    return (this.#dialling ??= this.#servers
      .dial()
      .then(
        (connection) => (this.#connection = connection),
        (error: Error) => (error instanceof DelayqError ? error : new NotSentError(error.message)),
      )
      .finally(() => (this.#dialling = undefined)));
  }
}
