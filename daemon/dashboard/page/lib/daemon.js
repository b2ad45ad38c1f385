// All that the dashboard knows, it asks through the JSON API.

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

/** For a `catch`. @param {unknown} error */
export function nullIfGone(error) {
  if (isRefusal(error, "not_found")) return null;
  throw error;
}

/** It tells of an "answer", of "auth" when the daemon wants a token, and of each "change". */
export const link = Object.assign(new EventTarget(), {
  answeredAt: 0,
  /** Since when a request has been out with no answer to any. @type {number | null} */
  silentSince: /** @type {number | null} */ (null),
  /** Of the token's queues, once a refusal has named it. */
  prefix: "",
});

const TOKEN_KEY = "delayq-token";
export const token = () => sessionStorage.getItem(TOKEN_KEY);
/** @param {string | null} given */
export function setToken(given) {
  link.prefix = "";
  if (given === null) sessionStorage.removeItem(TOKEN_KEY);
  else sessionStorage.setItem(TOKEN_KEY, given);
}

// The Date header is exact only to the second, so a small difference is ignored.
const SKEW_MS_MIN = 3000;
let skewMs = 0;

/** By the daemon's clock. */
export const now = () => Date.now() + skewMs;

/** A character for each byte, which is what btoa and headers take. @param {Uint8Array} bytes */
export const binary = (bytes) => Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");

/** Browsers and proxies rewrite dots and escapes in a path. @param {string} name */
function segment(name) {
  if (/^\w[\w.-]*$/.test(name)) return name;
  const base64 = btoa(binary(new TextEncoder().encode(name)));
  return `~${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

/** @param {string} queue empty for the whole daemon @param {string} [rest] */
export const pathOf = (queue, rest = "") =>
  ["v1", queue && `queues/${queue === "*" ? queue : segment(queue)}`, rest]
    .filter(Boolean)
    .join("/");

/** @param {string} queue @param {string} id */
export const jobPath = (queue, id) => pathOf(queue, `jobs/${segment(id)}`);

/** The daemon speaks to programs. @param {{error: string, message: string}} reply */
function refusalOf({ error, message }) {
  const right = message.match(/needs the (\w+) right/)?.[1];
  const prefix = message.match(/only for queues whose names start with (\S+);/)?.[1];
  if (error === "auth") return new Refusal(error, "The daemon does not know this token.");
  if (error !== "denied" || !(right || prefix)) return new Refusal(error, message);
  link.prefix = prefix ?? link.prefix;
  const reason = right
    ? `This needs the ${right} right, which your token lacks.`
    : `Your token sees only queues whose names start with ${prefix}`;
  return new Refusal(error, reason);
}

/** @typedef {Record<string, string | number | boolean | null | undefined>} Members */

/**
 * @param {string} method @param {string} path @param {Members} members
 * @param {AbortSignal} [signal]
 */
async function send(method, path, members, signal) {
  const bearer = binary(new TextEncoder().encode(token() ?? ""));
  const headers = new Headers(bearer ? { Authorization: `Bearer ${bearer}` } : {});
  const hasBody = method === "POST" || method === "PATCH";
  const given = Object.entries(hasBody ? {} : members).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const body = hasBody ? JSON.stringify(members) : null;
  const url = query.size ? `${path}?${query}` : path;
  const response = await fetch(url, { method, body, headers, signal });
  const aheadMs = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  skewMs = Math.abs(aheadMs) >= SKEW_MS_MIN ? aheadMs : 0;
  return { ok: response.ok, body: await response.json() };
}

/**
 * @template Reply
 * @param {string} method @param {string} path @param {Members} [members]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Reply>}
 */
export async function call(method, path, members = {}, signal = undefined) {
  link.silentSince ??= Date.now();
  const answer = await send(method, path, members, signal).catch(() => null);
  signal?.throwIfAborted();
  // A proxy's own error is no answer either.
  if (!answer || !(answer.ok || answer.body?.message))
    throw new Refusal("offline", "The daemon did not answer, so the outcome is unknown.");
  link.silentSince = null;
  link.answeredAt = Date.now();
  link.dispatchEvent(new Event(answer.body.error === "auth" ? "auth" : "answer"));
  if (!answer.ok) throw refusalOf(answer.body);
  return answer.body;
}

/**
 * @template Reply
 * @param {string} path @param {Members} members @param {AbortSignal} [signal]
 * @returns {Promise<Reply>}
 */
export const get = (path, members, signal) => call("GET", path, members, signal);

/**
 * Only a local time gets the browser's zone, which the daemon may not know.
 * @template Reply
 * @param {string} path @param {Members} members
 * @returns {Promise<Reply>}
 */
export const postInZone = (path, members) =>
  /** @type {Promise<Reply>} */ (call("POST", path, members)).catch((error) => {
    if (!isRefusal(error, "syntax")) throw error;
    return call("POST", path, { ...members, tz: Intl.DateTimeFormat().resolvedOptions().timeZone });
  });
