// Turns a caller's values into words of a command, and refuses any that would not stay one.

import { inspect } from "node:util";
import { PAYLOAD_BYTES_MAX, REASON_BYTES_MAX, TIME_OPTIONS, type When } from "./options.js";

// Half a surrogate pair would be encoded as U+FFFD, and so would name another job.
const UNPRINTABLE = /[\p{Cc}\p{Cs}]/u;
const NAME = /^[^ \p{Cc}\p{Cs}]+$/u;

export function name(what: string, value: string): string {
  if (typeof value === "string" && NAME.test(value)) return value;
  throw new TypeError(
    `${what} is one word with no control character, not ${JSON.stringify(value)}`,
  );
}

export const queue = (value: string): string => name("a queue name", value);
export const job = (inQueue: string, id: string): string =>
  `${queue(inQueue)} ${name("an id", Number.isSafeInteger(id) ? `${id}` : id)}`;

function quoted(what: string, text: string): string {
  if (UNPRINTABLE.test(text)) throw new TypeError(`${what} cannot hold a control character`);
  return `"${text.replace(/["\\]/g, "\\$&")}"`;
}

/** Any text at all, made fit to be the reason of a NACK. */
export function reason(text: string): string {
  return `reason=${quoted("reason", text.slice(0, REASON_BYTES_MAX).split(UNPRINTABLE).join(" "))}`;
}

/** An error with its cause, or whatever else was thrown. */
export function failure(error: unknown): string {
  const show = (each: unknown) =>
    each instanceof Error || typeof each === "string" ? String(each) : inspect(each);
  const cause = error instanceof Error ? error.cause : undefined;
  return reason(cause === undefined ? show(error) : `${show(error)}, from ${show(cause)}`);
}

/** In milliseconds, so that the daemon can tell a Unix time that was given as a delay. */
export function when(value: When): string {
  if (typeof value === "string")
    return /^[\w:.+@-]+$/.test(value) ? value : quoted("a time", value);
  const ms = value instanceof Date ? value.getTime() : value;
  if (!Number.isFinite(ms))
    throw new TypeError(`a time is milliseconds, a Date or text such as "30m", not ${value}`);
  if (value instanceof Date) return `@${Math.max(ms, 0)}ms`;
  return `${Math.max(Math.ceil(ms * 1000), 0) / 1000}ms`;
}

/** Of an object, a Map or a Headers. A member that is undefined is left out, as in JSON. */
export function headersIn(value: unknown): [string, string][] {
  const headers = Object(value);
  const entries = Symbol.iterator in headers ? [...headers] : Object.entries(headers);
  return entries.filter(([, each]) => each !== undefined);
}

function header(entry: [string, string]): string {
  if (!Array.isArray(entry)) throw new TypeError("headers are an object of names and values");
  const [key, value] = entry;
  if (key.includes(":")) throw new TypeError(`a header's name has no colon, unlike ${key}`);
  return `header=${quoted("a header", `${key}: ${value}`)}`;
}

/** null, and no headers, give an empty value, which clears an option. */
export function option(member: string, value: unknown): string {
  if (!/^\w+$/.test(member)) throw new TypeError(`there is no option ${JSON.stringify(member)}`);
  const key = member.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
  if (key === "headers") return headersIn(value).map(header).join(" ") || "header=";
  if (value === null || value === undefined) return `${key}=`;
  if (typeof value === "string") return `${key}=${quoted(member, value)}`;
  if (typeof value === "boolean") return `${key}=${value ? "yes" : "no"}`;
  if (typeof value === "number" && !TIME_OPTIONS.has(key)) return `${key}=${value}`;
  if (Array.isArray(value))
    return option(
      member,
      value.map((each) => (typeof each === "string" ? each : when(each))).join(),
    );
  if (typeof value === "number" || value instanceof Date) return `${key}=${when(value)}`;
  throw new TypeError(`${member} cannot be of type ${typeof value}`);
}

/** Bytes as they are, text as UTF-8, and anything else as JSON. */
export function payload(value: unknown): string | Buffer {
  // Bytes are copied, since they may be sent after the caller has changed them.
  const data = ArrayBuffer.isView(value)
    ? Buffer.from(new Uint8Array(value.buffer, value.byteOffset, value.byteLength))
    : value instanceof ArrayBuffer
      ? Buffer.from(value.slice(0))
      : typeof value === "string"
        ? value
        : JSON.stringify(value);
  // JSON has nothing of a Map, a Blob or a promise that was not awaited.
  if (data === undefined || (data === "{}" && Symbol.toStringTag in Object(value)))
    throw new TypeError(`a payload cannot be ${Object.prototype.toString.call(value)}`);
  if (Buffer.byteLength(data) > PAYLOAD_BYTES_MAX)
    throw new RangeError("no daemon takes a payload of over 4 MiB");
  return data;
}
