// The jobs that a worker holds, from their delivery until the daemon has their answers.
// Nothing here does I/O. A lease is named by its tag while that is good, and then by its receipt,
// which outlives the connection, a restart and a handover.

import { type Answer, isPassing } from "./errors.js";
import type { Delivery, Outcome } from "./framing.js";
import * as words from "./words.js";

export type Send = (line: string, onReply: (outcome: Outcome) => void) => void;

export interface Lease {
  /** The firing's last delivery. */
  job: Delivery;
  tag?: string;
  timer?: NodeJS.Timeout;
}

export const ACK: Answer = ["ACK", ""];
const RELEASE: Answer = ["RELEASE", ""];
const TOUCH: Answer = ["TOUCH", ""];
const TAGS_PER_COMMAND_MAX = 256;

const receiptOf = ({ job }: Lease): string | undefined =>
  (JSON.parse(job.meta) as { receipt?: string }).receipt;

export class Leases {
  isStopping = false;
  /** By the number that a handler's answer comes with. */
  readonly running = new Map<number, Lease>();
  /** Those that run and are held by receipt, which no prefetch counts. */
  #detached = new Set<Lease>();
  #started = 0;
  #byFiring = new Map<string, Lease>();
  /** Handlers that outlived a connection still take up room, so its successor's jobs may wait. */
  #waiting: Lease[] = [];
  #unsent = new Map<Answer, Lease[]>();
  #refused: [Lease, Answer][] = [];
  #unconfirmed = new Set<Lease>();

  constructor(
    private readonly concurrency: number,
    private readonly warn: (message: string) => void,
  ) {}

  get isSettled(): boolean {
    return !this.running.size && !this.#unconfirmed.size;
  }

  get prefetch(): number {
    return this.concurrency - this.#detached.size;
  }

  add(job: Delivery): void {
    const held = this.#byFiring.get(job.firing);
    const lease = { job, tag: job.tag };
    // The payload counts too, since a job can be replaced by one with the same due time.
    if (held?.job.payload.equals(job.payload)) {
      if (held.tag) this.#answer({ ...held }, RELEASE);
      Object.assign(held, lease);
      this.#detached.delete(held);
    } else if (this.isStopping) {
      this.#answer(lease, RELEASE);
    } else {
      this.#byFiring.set(job.firing, lease);
      this.#waiting.push(lease);
    }
  }

  /** Those that there is room for now, with their numbers. */
  start(): [number, Lease][] {
    return this.#waiting.splice(0, this.concurrency - this.running.size).map((lease) => {
      this.running.set(++this.#started, lease);
      return [this.#started, lease];
    });
  }

  /** Only the first answer counts: a handler may return after its timeout. */
  finish(number: number, answer: Answer): void {
    const lease = this.running.get(number);
    if (!lease) return;
    this.running.delete(number);
    this.#detached.delete(lease);
    clearTimeout(lease.timer);
    this.#answer(lease, answer);
  }

  releaseWaiting(): void {
    for (const lease of this.#waiting.splice(0)) this.#answer(lease, RELEASE);
  }

  disconnect(): void {
    this.releaseWaiting();
    this.#detached = new Set(this.running.values());
    for (const lease of [...this.running.values(), ...this.#unconfirmed]) lease.tag = undefined;
  }

  flush(send: Send): void {
    for (const [answer, leases] of this.#unsent) this.#send(send, answer, leases);
    this.#unsent.clear();
  }

  /** Also sends the answers again that the daemon could not take. */
  renew(send: Send): void {
    for (const [lease, answer] of this.#refused.splice(0)) this.#answer(lease, answer);
    this.flush(send);
    this.#send(send, TOUCH, [...this.running.values(), ...this.#waiting]);
  }

  #answer(lease: Lease, answer: Answer): void {
    if (this.#byFiring.get(lease.job.firing) === lease) this.#byFiring.delete(lease.job.firing);
    this.#unconfirmed.add(lease);
    if (!this.#unsent.get(answer)?.push(lease)) this.#unsent.set(answer, [lease]);
  }

  #send(send: Send, answer: Answer, leases: Lease[]): void {
    const sendFor = (named: Lease[], names: string[]) =>
      send(`${answer[0]} ${names.join(" ")} ${answer[1]}`, (outcome) => {
        const ended = typeof outcome === "string" ? outcome.split(" ") : [];
        named.forEach((lease, place) => {
          if (typeof outcome !== "string") this.#onFailed(lease, answer, outcome);
          else if (outcome === "NOT_FOUND" || ended.includes(names[place]))
            this.#onEnded(lease, names[place], answer);
          else if (answer !== TOUCH) this.#unconfirmed.delete(lease);
        });
      });
    for (const lease of leases.filter(({ tag }) => !tag)) {
      const receipt = receiptOf(lease);
      if (receipt) sendFor([lease], [receipt]);
      else this.#unconfirmed.delete(lease);
    }
    for (const tagged = leases.filter(({ tag }) => tag); tagged.length;) {
      const named = tagged.splice(0, answer[0] === "NACK" ? 1 : TAGS_PER_COMMAND_MAX);
      sendFor(
        named,
        named.map(({ tag }) => tag as string),
      );
    }
  }

  #onEnded(lease: Lease, name: string, answer: Answer): void {
    if (name === lease.tag) {
      lease.tag = undefined;
      if (answer !== TOUCH) this.#answer(lease, answer);
      else if (this.#waiting.includes(lease))
        this.#answer(this.#waiting.splice(this.#waiting.indexOf(lease), 1)[0], RELEASE);
      else if ([...this.running.values()].includes(lease)) this.#detached.add(lease);
    } else if (answer !== TOUCH) {
      this.#giveUp(lease, answer, "its lease had ended");
    } else if (name === receiptOf(lease)) {
      this.#detached.delete(lease);
    }
  }

  #onFailed(lease: Lease, answer: Answer, error: Error): void {
    if (answer === TOUCH) return;
    if (isPassing(error)) this.#refused.push([lease, answer]);
    // Such as a time that the daemon cannot read. The job must not keep its slot.
    else if (/^(?!reason=)./.test(answer[1]))
      this.#answer(lease, ["NACK", words.reason(error.message)]);
    else this.#giveUp(lease, answer, error.message);
  }

  #giveUp(lease: Lease, answer: Answer, why: string): void {
    this.#unconfirmed.delete(lease);
    const [queue, id] = lease.job.firing.split(" ");
    if (answer !== RELEASE) this.warn(`job ${id} of queue ${queue} may be delivered again: ${why}`);
  }
}
