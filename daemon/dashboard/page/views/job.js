// One job, and what can be done to it.

import { ask, isRefusal, now, option, Refusal, STATES, word } from "../lib/daemon.js";
import * as dom from "../lib/dom.js";
import { bytes, localTime, relative } from "../lib/format.js";
import { hrefOf } from "../lib/place.js";
import { poll } from "../lib/poll.js";

/** @typedef {import("../lib/daemon.js").Job} Job */

const SHOWN_CHARACTERS_MAX = 100_000;
// The page knows the daemon's clock only to within this.
const AT_ONCE_MS = 3000;
/** @type {[keyof Job, string][]} */
const PLAIN_DETAILS = [
  ["every", "Repeats every"],
  ["cron", "Cron"],
  ["tz", "Time zone"],
  ["expires", "Expires after"],
  ["url", "URL"],
  ["endpoint", "Endpoint"],
  ["type", "Content type"],
];

/** @param {number} ms */
const moment = (ms) => `${localTime(ms)} (${relative(ms - now())})`;

/** @param {Job} job */
function detailsOf(job) {
  /** @type {[string, string][]} */
  const details = [
    ["Due", moment(job.due_ms)],
    ["Attempts", `${job.attempts}${job.max_attempts ? ` of ${job.max_attempts}` : ""}`],
  ];
  if (job.retry_at) details.push(["Next attempt", moment(Date.parse(job.retry_at))]);
  if (job.ended_at) details.push(["Ended", moment(Date.parse(job.ended_at))]);
  for (const [field, name] of PLAIN_DETAILS) if (job[field]) details.push([name, `${job[field]}`]);
  return details;
}

/** As it was put: parsing JSON to indent it would change its numbers. @param {Job} job */
function payloadOf({ payload = "", payload_base64: base64 }) {
  const text = base64 ?? payload;
  const notes = base64
    ? [bytes(atob(base64).length), "not UTF-8, so shown as base64"]
    : [bytes(new Blob([payload]).size)];
  if (text.length > SHOWN_CHARACTERS_MAX) notes.push("only its start is shown");
  return { text: text.slice(0, SHOWN_CHARACTERS_MAX), note: notes.join(", ") };
}

/** @param {HTMLElement} dialog @param {Job} job */
function fill(dialog, job) {
  const badge = dom.find(dialog, ".badge");
  badge.className = `badge ${job.state}`;
  dom.setText(badge, job.state);
  dom.setFacts(dom.find(dialog, ".details"), detailsOf(job));
  dom.find(dialog, ".last-error").hidden = job.last_error === null;
  dom.setText(dom.find(dialog, ".last-error pre"), job.last_error ?? "");
  const { text, note } = payloadOf(job);
  dom.find(dialog, ".payload").hidden = (job.payload ?? job.payload_base64) === undefined;
  dom.setText(dom.find(dialog, ".payload pre"), text);
  dom.setText(dom.find(dialog, ".payload span"), note);
  dom.find(dialog, "footer").hidden = !STATES.some((state) => state === job.state);
  dom.find(dialog, '[data-action="run"]').hidden = job.state !== "waiting";
  dom.find(dialog, '[data-action="revive"]').hidden = job.state !== "dead";
}

/**
 * @param {AbortSignal} ended @param {string} queue @param {string} id
 * @param {(outcome: string) => void} onChange
 */
export function showJob(ended, queue, id, onChange) {
  const dialog = dom.openDialog("job");
  const problem = dom.find(dialog, ".problem");
  const parts = ["footer", ".last-error", ".payload"].map((part) => dom.find(dialog, part));
  parts.forEach((part) => (part.hidden = true));
  dom.find(dialog, "h2").textContent = id;
  ended.addEventListener("abort", () => dialog.close());
  dialog.addEventListener("close", () => ended.aborted || location.replace(hrefOf(queue)));

  /** @param {unknown} error */
  function complain(error) {
    const isGone = isRefusal(error, "not_found");
    if (isGone) dom.find(dialog, "footer").hidden = true;
    dom.setText(problem, isGone ? "This job is not in the queue any more." : dom.messageOf(error));
  }

  /** @param {AbortSignal} signal */
  async function load(signal) {
    /** @type {Job} */
    const job = await ask(`GET ${word(queue)} ${word(id)}`, signal);
    fill(dialog, job);
    // A large payload is not worth fetching each second.
    return (job.payload ?? job.payload_base64 ?? "").length <= SHOWN_CHARACTERS_MAX;
  }
  poll(ended, load, complain);

  /** @param {string} verb @param {string} done @param {string} [when] */
  async function change(verb, done, when = "") {
    /** @type {{late?: boolean, count?: number, due_ms?: number}} */
    const reply = await ask(`${verb} ${word(queue)} ${word(id)} ${when}`);
    if (reply.count === 0) throw new Refusal("range", "This job is not dead any more.");
    const due = reply.due_ms === undefined ? "" : ` It is due ${relative(reply.due_ms - now())}.`;
    dialog.close();
    onChange(`${done} ${id}.${due}${reply.late ? " A delivery may already have started." : ""}`);
  }

  /** The daemon reads the time, and first only says what it comes to. @param {string} typed */
  async function reschedule(typed) {
    if (/["\p{Cc}]/u.test(typed)) throw new Refusal("syntax", "a time holds no quotes");
    let when = `"${typed.trim()}"`;
    /** @returns {Promise<{due_ms: number}>} */
    const preview = () => ask(`MOVE ${word(queue)} ${word(id)} dry-run=yes ${when}`);
    // Only a local time gets the browser's zone, which the daemon may not know.
    const { due_ms: dueMs } = await preview().catch((error) => {
      if (!isRefusal(error, "syntax")) throw error;
      when = `${option("tz", Intl.DateTimeFormat().resolvedOptions().timeZone)} ${when}`;
      return preview();
    });
    const question = `${typed} is past or only moments away, so ${id} would run at once.`;
    if (dueMs <= now() + AT_ONCE_MS && !(await dom.confirm(question, "Yes, run it"))) return;
    await change("MOVE", "Rescheduled", when);
  }

  /**
   * @param {string} name @param {string} question @param {string} yes
   * @param {() => Promise<void>} act
   */
  const confirmedAction = (name, question, yes, act) =>
    dom.action(dialog, name, async () => {
      if (await dom.confirm(question, yes)) act().catch(complain);
    });

  const time = dom.findAs(dialog, "input", HTMLInputElement);
  dom.onSubmit(dom.find(dialog, "form"), () => reschedule(time.value).catch(complain));
  confirmedAction("run", `Run ${id} now, ahead of its time?`, "Yes, run it", () =>
    change("MOVE", "Moved", "now"),
  );
  confirmedAction("revive", `Revive ${id}? It runs at once.`, "Yes, revive it", () =>
    change("REVIVE", "Revived"),
  );
  confirmedAction("cancel", `Cancel ${id}? That cannot be undone.`, "Yes, cancel it", () =>
    change("CANCEL", "Cancelled"),
  );
}
