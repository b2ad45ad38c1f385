import type { Socket } from "node:net";
import { OutcomeUnknownError } from "./errors.js";
import { type Delivery, type Outcome, Reader } from "./framing.js";

interface Pending {
  size: number;
  outcomes: Outcome[];
  resolve: (outcomes: Outcome[]) => void;
  timer: NodeJS.Timeout;
}

/** One socket, on which any number of callers pipeline their commands. Once broken, it stays so. */
export class Connection {
  isOpen = true;
  onJob: (job: Delivery) => void = () => {};
  /** Resolves, with the cause, when the connection ends. */
  readonly broken: Promise<string>;
  #onBroken: (why: string) => void = () => {};
  #why?: string;
  #socket: Socket;
  #unsent: (string | Buffer)[] = [];
  #pending: Pending[] = [];

  constructor(
    readonly address: string,
    socket: Socket,
  ) {
    this.broken = new Promise((resolve) => (this.#onBroken = resolve));
    // Only the timers of calls keep the process alive.
    this.#socket = socket.setNoDelay().unref();
    const reader = new Reader();
    socket.on("data", (piece: Buffer) => {
      try {
        reader.feed(piece, (outcome) => this.#settle(outcome), this.onJob);
      } catch (error) {
        this.abort((error as Error).message);
      }
      if (!this.isOpen) this.close();
    });
    socket.on("error", (error: NodeJS.ErrnoException) =>
      this.abort(error.message || `${error.code}`),
    );
    socket.on("end", () => this.abort("the daemon closed the connection"));
  }

  /** An outcome for each. Replies come in order, so a late one breaks the connection. */
  send(commands: readonly (string | Buffer)[], limitMs: number): Promise<Outcome[]> {
    return new Promise((resolve) => {
      // After the loop was blocked, timers run before the replies that came meanwhile are read.
      const giveUp = () =>
        this.#pending.includes(pending) && this.abort(`no reply in ${limitMs} ms`);
      const timer = setTimeout(() => setImmediate(giveUp), limitMs);
      const pending: Pending = { size: commands.length, outcomes: [], resolve, timer };
      this.#pending.push(pending);
      if (this.#why !== undefined) return this.abort(this.#why);
      if (!this.#unsent.length) process.nextTick(() => this.#flush());
      for (const command of commands) {
        const last = this.#unsent.length - 1;
        if (typeof command === "string" && typeof this.#unsent[last] === "string")
          this.#unsent[last] += command;
        else this.#unsent.push(command);
      }
    });
  }

  /** Takes no more commands, and closes once those that were sent have their replies. */
  close(): void {
    this.isOpen = false;
    if (!this.#pending.length) this.abort("the connection was closed");
  }

  abort(why: string): void {
    this.isOpen = false;
    this.#onBroken((this.#why ??= why));
    this.#socket.destroy();
    const message = `the command may or may not have taken effect: ${this.address}: ${this.#why}`;
    for (let error; this.#pending.length;)
      this.#settle((error ??= new OutcomeUnknownError(message)));
  }

  #settle(outcome: Outcome): void {
    const pending = this.#pending[0];
    // A daemon that turns a connection away says why.
    if (!pending)
      throw typeof outcome === "string"
        ? new Error("a reply came that nothing asked for")
        : outcome;
    if (pending.outcomes.push(outcome) < pending.size) return;
    this.#pending.shift();
    clearTimeout(pending.timer);
    pending.resolve(pending.outcomes);
  }

  #flush(): void {
    this.#socket.cork();
    for (const piece of this.#unsent.splice(0)) this.#socket.write(piece);
    this.#socket.uncork();
  }
}
