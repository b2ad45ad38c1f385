// One job: what it is, what has become of it, and what can be done to it.

import { action, announce, onSubmit } from "../lib/controls.js";
import { call, jobPath, now, pathOf, postInZone } from "../lib/daemon.js";
import { confirm, openDialog } from "../lib/dialog.js";
import { find, setBadge, setFacts, setText } from "../lib/dom.js";
import { count, dateTime, moment, relative } from "../lib/format.js";
import { setPlace } from "../lib/place.js";
import { poll } from "../lib/poll.js";
import { STATES } from "../lib/replies.js";
import { EVENT_TONES, eventsPanel } from "../panels/events.js";
import { getJob } from "../panels/jobs.js";
import { download, editPayload, payloadOf, SHOWN_CHARACTERS_MAX } from "./payload.js";

/** @typedef {import("../lib/replies.js").Job} Job */

// The page knows the daemon's clock only to within this.
const AT_ONCE_MS = 3000;
const LARGE_JOB_REST_MS = 5000;

/** The browser may not know the zone. @param {number} ms @param {string} zone */
function inZone(ms, zone) {
  try {
    return `${dateTime(ms, zone)} (${zone})`;
  } catch {
    return zone;
  }
}

/** @param {Job} job */
function detailsOf(job) {
  /** @param {string | undefined} time */
  const at = (time) => time && moment(Date.parse(time));
  const runs = `${count(job.fired ?? 0)}${job.count ? ` of ${count(job.count)}` : ""}`;
  const details = {
    Due: moment(job.due_ms),
    "Due in its own zone": job.tz && inZone(job.due_ms, job.tz),
    Attempts: `${job.attempts}${job.max_attempts ? ` of ${job.max_attempts}` : ""}`,
    "Next attempt": at(job.retry_at),
    Ended: at(job.ended_at),
    Group: job.group,
    "Repeats every": job.every,
    Cron: job.cron && `${job.cron} (${job.tz ?? "UTC"})`,
    "Firings so far":
      (job.every ?? job.cron) && `${runs} (${count(job.failed_firings ?? 0)} failed)`,
    Until: at(job.until),
    "Expires after": job.expires,
    URL: job.url,
    Endpoint: job.endpoint,
    "Content type": job.type,
    "Later firings": job.next_firings?.map((time) => dateTime(Date.parse(time))).join("\n"),
  };
  return /** @type {[string, string][]} */ (Object.entries(details).filter(([, value]) => value));
}

/** @param {HTMLElement} dialog @param {Job | null} job */
function fill(dialog, job) {
  const isLive = STATES.some((state) => state === job?.state);
  const shown = {
    ".gone": !job,
    ".details": job,
    ".last-error": job?.last_error,
    ".payload": job,
    footer: isLive,
    '[data-action="edit"]': isLive,
    '[data-action="run"]': job?.state === "waiting",
    '[data-action="revive"]': job?.state === "dead",
  };
  for (const [part, isShown] of Object.entries(shown)) find(dialog, part).hidden = !isShown;
  if (!job) return;
  setFacts(find(dialog, ".details"), detailsOf(job));
  setText(find(dialog, ".last-error pre"), job.last_error ?? "");
  const { text, note } = payloadOf(job);
  setText(find(dialog, ".payload pre"), text);
  setText(find(dialog, ".payload .muted"), note);
}

/** @param {HTMLDialogElement} dialog @param {string} queue @param {string} id */
function offerChanges(dialog, queue, id) {
  const path = jobPath(queue, id);

  /** @param {string} done @param {{late?: boolean, due_ms?: number}} reply */
  function finish(done, { late, due_ms: dueMs }) {
    dialog.close();
    const due = dueMs === undefined ? "" : ` It is due ${relative(dueMs)}.`;
    announce(`${done} ${id}.${due}${late ? " A delivery may already have started." : ""}`);
  }

  // The daemon reads the time, and first only says what it comes to.
  onSubmit(dialog, async ({ when }) => {
    /** @type {{due_ms: number}} */
    const { due_ms: dueMs } = await postInZone(`${path}/move`, { when, "dry-run": true });
    const warning = dueMs <= now() + AT_ONCE_MS ? " It would run at once." : "";
    if (await confirm(`Move ${id} to ${moment(dueMs)}?${warning}`, "Yes, move it"))
      finish("Rescheduled", await postInZone(`${path}/move`, { when }));
  });
  action(dialog, "run", async () => {
    if (await confirm(`Run ${id} now, ahead of its time?`, "Yes, run it"))
      finish("Moved", await call("POST", `${path}/move`, { when: "now" }));
  });
  action(dialog, "revive", async () => {
    if (!(await confirm(`Revive ${id}? It runs at once.`, "Yes, revive it"))) return;
    /** @type {{count: number}} */
    const reply = await call("POST", pathOf(queue, "revive"), { id });
    if (!reply.count) throw new Error("This job is not dead any more.");
    finish("Revived", {});
  });
  action(dialog, "cancel", async () => {
    if (await confirm(`Cancel ${id}? That cannot be undone.`, "Yes, cancel it"))
      finish("Cancelled", await call("DELETE", path));
  });
}

/** @param {AbortSignal} ended @param {string} queue @param {string} id */
export function showJob(ended, queue, id) {
  const dialog = openDialog("job");
  find(dialog, "h2").textContent = id;
  ended.addEventListener("abort", () => dialog.close());
  dialog.addEventListener("close", () => ended.aborted || setPlace({ job: "", story: "" }));

  /** Null once it is known to be gone. @type {Job | null | undefined} */
  let job;
  let lastEvent = "";
  function showState() {
    const state = job?.state ?? (job === null ? lastEvent : "");
    setBadge(find(dialog, "header span"), state, EVENT_TONES[state] ?? state);
  }
  const story = eventsPanel(ended, "Its history", queue, { id }, "story", (newest) => {
    lastEvent = newest?.event ?? "";
    showState();
  });
  find(dialog, ".payload").after(story);

  poll(ended, dialog, [], async (signal) => {
    job = await getJob(queue, id, signal);
    fill(dialog, job);
    showState();
    const size = (job?.payload ?? job?.payload_base64 ?? "").length;
    return size > SHOWN_CHARACTERS_MAX ? LARGE_JOB_REST_MS : undefined;
  });
  action(dialog, "download", () => void (job && download(job)));
  action(dialog, "edit", () => void (job && editPayload(job)));
  offerChanges(dialog, queue, id);
}
