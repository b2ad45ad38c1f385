// Commands to bytes, and the daemon's bytes to replies and jobs. Nothing here does I/O.

import { randomUUID } from "node:crypto";
import type { Command } from "./commands.js";
import { type DelayqError, RefusedError } from "./errors.js";
import { LINE_BYTES_MAX, PAYLOAD_BYTES_MAX } from "./options.js";
import * as words from "./words.js";

export type Outcome = string | DelayqError;
export type PutHook = (queue: string, headers: Record<string, string>) => void;

export interface Delivery {
  tag: string;
  /** Its queue, id and due time. */
  firing: string;
  attempt: string;
  meta: string;
  payload: Buffer;
}

const REPLY_BYTES_MAX = 256 * 1024 * 1024;
const [CR, LF] = Buffer.from("\r\n");
const JOB_LINE = /^JOB (\d+) ([^ ]+ [^ ]+ -?\d+) (\d+) (\d+) ?(.*)/s;

export function encode(command: Command<unknown>, onPut?: PutHook): string | Buffer {
  const { verb, subject, payload, ending = "" } = command;
  let given = command.given as Record<string, unknown> | undefined;
  if (onPut && verb === "PUT") {
    const headers = Object.fromEntries(words.headersIn(given?.headers));
    onPut(subject, headers);
    given = { ...given, headers };
  }
  let line = `${verb} ${subject}`;
  if (payload !== undefined) line += ` bytes=${Buffer.byteLength(payload)}`;
  if (command.makesId) line += ` id=${randomUUID()}`;
  for (const member in given) {
    const word = given[member] === undefined ? "" : words.option(member, given[member]);
    if (word && (verb !== "PUT" || word !== "header=")) line += ` ${word}`;
  }
  line += ` ${ending}\r\n`;
  if (line.length * 3 > LINE_BYTES_MAX && Buffer.byteLength(line) > LINE_BYTES_MAX)
    throw new RangeError(`a command is at most ${LINE_BYTES_MAX} bytes, without its payload`);
  if (payload === undefined) return line;
  if (typeof payload === "string") return `${line}${payload}\r\n`;
  return Buffer.concat([Buffer.from(line), payload, Buffer.from("\r\n")]);
}

const foreign = (): Error => new Error("the answer is not in delayq's protocol; check the port");

export class Reader {
  #pieces: Buffer[] = [];
  #size = 0;
  /** The size of the JOB frame that has begun. */
  #needed = 0;

  /** Passes on only whole frames, and throws at what no daemon would send. */
  feed(piece: Buffer, onReply: (outcome: Outcome) => void, onJob: (job: Delivery) => void): void {
    this.#pieces.push(piece);
    this.#size += piece.length;
    if (this.#size > REPLY_BYTES_MAX) throw foreign();
    if (this.#size < this.#needed || !piece.includes(LF)) return;
    const data = this.#pieces.length > 1 ? Buffer.concat(this.#pieces) : piece;
    let start = (this.#needed = 0);
    for (let end; (end = data.indexOf(LF, start)) >= 0; start = end + 1) {
      const line = data.toString("utf8", start, end - 1);
      if (/^(OK|EXISTS |NOT_FOUND)/.test(line)) {
        onReply(line);
      } else if (line.startsWith("ERR ")) {
        onReply(new RefusedError(line.slice("ERR ".length).replace(" ", ": ")));
      } else {
        const [, tag, firing, attempt, size, meta] = JOB_LINE.exec(line) ?? [];
        if (!(Number(size) <= PAYLOAD_BYTES_MAX)) throw foreign();
        const first = end + 1;
        end = first + Number(size) + 1;
        if (end >= data.length) {
          this.#needed = end + 1 - start;
          break;
        }
        if (data[end - 1] !== CR || data[end] !== LF) throw foreign();
        onJob({ tag, firing, attempt, meta: meta || "{}", payload: data.subarray(first, end - 1) });
      }
    }
    this.#size = data.length - start;
    this.#pieces = this.#size ? [data.subarray(start)] : [];
  }
}
