// All that the dashboard knows, it asks through POST /command.

/**
 * @typedef {"waiting" | "ready" | "leased" | "dead"} State
 * @typedef {Record<State | "subscribers", number> & {paused?: boolean}} Counts
 * @typedef {Counts & {name: string}} Queue
 * @typedef {Counts
 *   & Record<"put" | "delivered" | "retried" | "lateness_p50_us" | "lateness_p99_us", number>
 *   & Record<"next_due_ms" | "oldest_ready_age_ms", number | null>} Stats
 * @typedef {Stats & {disk_full: boolean} & Record<"queues" | "connections" | "memory_bytes"
 *   | "journal_bytes" | "sync_p99_us" | "uptime_s", number>} DaemonStats
 * @typedef {{id: string, state: string, due_ms: number, attempts: number,
 *   last_error: string | null, max_attempts?: number}
 *   & Partial<Record<"retry_at" | "ended_at" | "expires" | "every" | "cron" | "tz" | "url"
 *   | "endpoint" | "type" | "payload" | "payload_base64", string>>} Job
 */

/** @type {State[]} */
export const STATES = ["waiting", "ready", "leased", "dead"];

/** `code` is the daemon's error code, or "offline". */
export class Refusal extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @param {unknown} error @param {string} code */
export const isRefusal = (error, code) => error instanceof Refusal && error.code === code;

/** Tells of each answer: "online", "offline", or "auth" when the daemon wants a token. */
export const link = new EventTarget();

const TOKEN_KEY = "delayq-token";
export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;
export const forgetToken = () => sessionStorage.removeItem(TOKEN_KEY);
/** @param {string} token */
export const keepToken = (token) => sessionStorage.setItem(TOKEN_KEY, token);

// The Date header is exact only to the second, so a small difference is ignored.
const SKEW_MS_MIN = 3000;
let skewMs = 0;

/** By the daemon's clock. */
export const now = () => Date.now() + skewMs;

/** A name or id, which must not turn into two words of a command. @param {string} text */
export function word(text) {
  if (text && !/[ \p{Cc}]/u.test(text)) return text;
  throw new Refusal("syntax", "names and ids hold no spaces or control characters");
}

/** Nothing for an empty value. @param {string} name @param {string | null} value */
export const option = (name, value) =>
  value ? ` ${name}="${word(value).replace(/["\\]/g, "\\$&")}"` : "";

/** @param {string} command @param {AbortSignal | undefined} signal */
async function post(command, signal) {
  const token = sessionStorage.getItem(TOKEN_KEY);
  // A header holds bytes, and a token is UTF-8.
  const encoded = String.fromCharCode(...new TextEncoder().encode(token ?? ""));
  const headers = new Headers(token ? { Authorization: `Bearer ${encoded}` } : {});
  const response = await fetch("command", { method: "POST", body: command, headers, signal });
  const aheadMs = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  skewMs = Math.abs(aheadMs) >= SKEW_MS_MIN ? aheadMs : 0;
  return { ok: response.ok, body: await response.json() };
}

/**
 * @template Reply
 * @param {string} command @param {AbortSignal} [signal]
 * @returns {Promise<Reply>}
 */
export async function ask(command, signal) {
  const answer = await post(command, signal).catch(() => null);
  signal?.throwIfAborted();
  if (!answer) {
    link.dispatchEvent(new Event("offline"));
    throw new Refusal("offline", "the daemon did not answer, so the outcome is unknown");
  }
  link.dispatchEvent(new Event(answer.body.error === "auth" ? "auth" : "online"));
  if (!answer.ok) throw new Refusal(answer.body.error, answer.body.message);
  return answer.body;
}
