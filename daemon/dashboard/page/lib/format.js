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
  scaled(us, [[3600e6, "h"], [60e6, "min"], [1e6, "s"], [1e3, "ms"], [1, "µs"]]);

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

/** @param {number} aheadMs */
export function relative(aheadMs) {
  if (Math.abs(aheadMs) < 500) return "now";
  return aheadMs > 0 ? `in ${span(aheadMs)}` : `${span(-aheadMs)} ago`;
}

/** In the browser's zone, in the form that Reschedule takes. @param {number} ms */
export function localTime(ms) {
  const shifted = new Date(ms - new Date(ms).getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace("T", " ");
}
