import { now } from "./daemon.js";

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} number */
export const count = (number) => whole.format(number);

/** @param {number} number */
export const compact = (number) => short.format(number);

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} number @param {[number, string][]} units the largest first */
function scaled(number, units) {
  const [size, name] = units.find(([least]) => number >= least) ?? units[units.length - 1];
  return `${threeDigits.format(number / size)} ${name}`;
}

/** @param {number} size */
export const bytes = (size) =>
  scaled(size, [[2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]]);

/** @param {number} us */
export const micros = (us) =>
  us >= 60e6 ? span(us / 1000) : scaled(us, [[1e6, "s"], [1e3, "ms"], [1, "µs"]]);

/** @type {[number, string][]} */
const SPAN_UNITS = [[86400, "d"], [3600, "h"], [60, "m"], [1, "s"]];

/** In its two largest units, as "3h 20m". @param {number} ms */
export function span(ms) {
  const seconds = Math.round(ms / 1000);
  const at = SPAN_UNITS.findIndex(([size]) => seconds >= size);
  if (at < 0) return "0s";
  const [[size, name], smaller] = SPAN_UNITS.slice(at);
  const rest = smaller ? Math.floor((seconds % size) / smaller[0]) : 0;
  return `${count(Math.floor(seconds / size))}${name}${rest ? ` ${rest}${smaller[1]}` : ""}`;
}

/** @param {number} ms Unix time */
export function relative(ms) {
  const aheadMs = ms - now();
  if (Math.abs(aheadMs) < 500) return "now";
  return aheadMs > 0 ? `in ${span(aheadMs)}` : `${span(-aheadMs)} ago`;
}

/** @type {Intl.DateTimeFormatOptions} */
const FIELDS = {
  year: "numeric", month: "2-digit", day: "2-digit",
  hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23", timeZoneName: "short",
};
/** By zone. @type {Record<string, Intl.DateTimeFormat>} */
const formats = Object.create(null);

/** @param {number} ms @param {string} [timeZone] by default the browser's */
function partsOf(ms, timeZone) {
  formats[timeZone ?? ""] ??= new Intl.DateTimeFormat("en", { ...FIELDS, timeZone });
  const parts = formats[timeZone ?? ""].formatToParts(ms);
  return Object.fromEntries(parts.map(({ type, value }) => [type, value]));
}

/**
 * With its zone, in the browser's unless one is given.
 * @param {number} ms @param {string} [zone]
 */
export function dateTime(ms, zone) {
  const { year, month, day, hour, minute, second, timeZoneName } = partsOf(ms, zone);
  return `${year}-${month}-${day} ${hour}:${minute}:${second} ${timeZoneName}`;
}

/** @param {number} ms */
export const moment = (ms) => `${dateTime(ms)} (${relative(ms)})`;

/** For an axis, whose heading names the zone. @param {number} ms */
export function clock(ms) {
  const { hour, minute } = partsOf(ms);
  return `${hour}:${minute}`;
}

/** @param {number} ms */
export const zoneAt = (ms) => partsOf(ms).timeZoneName;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
