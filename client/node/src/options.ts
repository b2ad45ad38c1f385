// Code generated from protocol/ by `make docs`. DO NOT EDIT.

/** Milliseconds, or text that the daemon reads, such as "30m". */
export type Duration = number | string;
/** A delay, or a time. */
export type When = Duration | Date;
/** null clears an option. */
type Clearable<T, K extends keyof T> = { [P in K]?: T[P] | null };

export const LINE_BYTES_MAX = 32768;
export const PAYLOAD_BYTES_MAX = 4194304;
export const REASON_BYTES_MAX = 1024;

export const READING_VERBS: ReadonlySet<string> = new Set([
  "GET",
  "LIST",
  "HISTORY",
  "QUEUES",
  "STATS",
  "TIMELINE",
  "TRENDS",
  "ENDPOINTS",
  "SUB",
  "UNSUB",
  "TOUCH",
  "DUMP",
  "CLUSTER",
  "AUTH",
  "PING",
  "HELP",
  "QUIT",
]);

/** The options where a number is milliseconds. */
export const TIME_OPTIONS: ReadonlySet<string> = new Set([
  "expires",
  "every",
  "jitter",
  "until",
  "from",
  "to",
  "lease",
  "wait",
  "backoff",
  "max-backoff",
  "retain",
  "restart-grace",
  "retry-at",
  "ended-at",
  "start",
  "span",
]);

interface Options {
  /**
   * A job's id. PUT takes one of your own, or else makes one that is never used again.
   */
  id?: string;
  /**
   * What to do when the id is taken: keep the old job and answer EXISTS, replace it, replace it
   * only if the new time is later, or update all of it but its time. A dead job is always
   * replaced. Default: keep.
   */
  ifExists?: "keep" | "replace" | "later" | "update";
  /**
   * The user, tenant or order that a job belongs to.
   */
  group?: string;
  /**
   * Deliver by webhook, to this URL. Up to 2048 bytes.
   */
  url?: string;
  /**
   * Deliver by webhook, to this endpoint of the config file.
   */
  endpoint?: string;
  /**
   * The webhook's Content-Type.
   */
  type?: string;
  /**
   * The HTTP method of the call to url. With GET, the job has no payload. Default: POST.
   */
  method?: "POST" | "PUT" | "PATCH" | "DELETE" | "GET";
  /**
   * A header, for the webhook or the subscriber. Give up to 32, of 4096 bytes together.
   */
  headers?: Readonly<Record<string, string>>;
  /**
   * Deliveries before a job is dead. A job's own number beats its queue's. From 1 to 1000000.
   * Default: 25.
   */
  attempts?: number;
  /**
   * Start no delivery, and drop the job, this long after it fell due (or was put, if that is
   * later). A job's own time beats its queue's. At least 1ms.
   */
  expires?: Duration;
  /**
   * Repeat at this interval until cancelled, from <when> on. At least 1ms.
   */
  every?: Duration;
  /**
   * Repeat at the times of this cron expression until cancelled, from <when> on. Up to 512
   * bytes.
   */
  cron?: string;
  /**
   * The time zone of a local <when>, and of cron, which is otherwise in UTC. Up to 64 bytes.
   */
  tz?: string;
  /**
   * Make each firing later by a part of this, which follows from queue and id alone. At least
   * 1ms.
   */
  jitter?: Duration;
  /**
   * End the series after this time.
   */
  until?: When;
  /**
   * For a series, the firings after which it ends; skipped ones do not count. For TAKE, the
   * most jobs to give: one by default, and never over 1000. From 1 to 1000000000.
   */
  count?: number;
  /**
   * For a series that has fallen behind: fire once for all the times that have passed, fire for
   * each of the last 1000, or skip a firing that is over a minute late. Default: once.
   */
  missed?: "once" | "all" | "skip";
  /**
   * The state of the jobs. One of waiting, ready, leased, dead, done, cancelled, expired,
   * purged.
   */
  state?: "waiting" | "ready" | "leased" | "dead" | "done" | "cancelled" | "expired" | "purged";
  /**
   * Only those whose id, or for QUEUES whose name, starts with this. Up to 255 bytes.
   */
  prefix?: string;
  /**
   * Only events of this kind. One of done, failed, dead, expired, cancelled, purged, replaced,
   * moved, revived, skipped.
   */
  event?: "done" | "failed" | "dead" | "expired" | "cancelled" | "purged" | "replaced" | "moved" | "revived" | "skipped";
  /**
   * Only jobs that are due or to be retried, or events, at this time or later.
   */
  from?: When;
  /**
   * Only those at this time or earlier.
   */
  to?: When;
  /**
   * With yes, show the payloads too. Default: no.
   */
  payloads?: boolean;
  /**
   * With yes, change nothing, and answer as if it had been done. Default: no.
   */
  dryRun?: boolean;
  /**
   * The most entries on a page. From 1 to 10000. Default: 100.
   */
  limit?: number;
  /**
   * The time to answer a job in, before the attempt counts as failed. At least 1ms. Default:
   * 30s.
   */
  lease?: Duration;
  /**
   * How long to wait for a job, 60s at most. Default: 0s.
   */
  wait?: Duration;
  /**
   * What went wrong; shown as the job's last_error. A longer text is cut. Up to 1024 bytes.
   */
  reason?: string;
  /**
   * The wait after a first failure, which doubles with each further one, with jitter. A list,
   * as in 15s,15s,30s,3m, gives each wait exactly, and its last repeats. A job's own beats its
   * queue's. At least 1ms. Default: 1s.
   */
  backoff?: Duration | readonly Duration[];
  /**
   * The longest wait after a failure. At least 1ms. Default: 6h.
   */
  maxBackoff?: Duration;
  /**
   * The most deliveries per time, evenly spaced: 100/s, 5/m or 1/10s.
   */
  rate?: string;
  /**
   * The most jobs under way at once, over all subscribers and webhooks. From 1 to 1000000000.
   */
  concurrency?: number;
  /**
   * The same for each group. Groups then take turns. With 1, a group's jobs go strictly in
   * order, also through retries. From 1 to 1000000000.
   */
  groupConcurrency?: number;
  /**
   * As rate, for each group. Groups then take turns.
   */
  groupRate?: string;
  /**
   * Among the queues of one SUB name*, a higher one is served first. From -100 to 100. Default:
   * 0.
   */
  priority?: number;
  /**
   * Remember for this long how and when each job ended. GET and LIST show it, and a PUT of its
   * id treats it as any other: by default it answers EXISTS.
   */
  retain?: Duration;
  /**
   * Hold deliveries this long after the daemon starts, so that heartbeats can renew their
   * timers first.
   */
  restartGrace?: Duration;
  /**
   * When a job dies or expires, or a firing fails for good, put a notice of it in this queue.
   */
  onDead?: string;
  /**
   * The attempts made so far. From 0 to 1000000.
   */
  tried?: number;
  /**
   * When the next attempt is due.
   */
  retryAt?: When;
  /**
   * When the job ended.
   */
  endedAt?: When;
  /**
   * Whether a delivery may have started, so that CANCEL must answer OK late.
   */
  late?: boolean;
  /**
   * Whether the due time ignores steps of the wall clock, as a delay does, or follows them.
   */
  clock?: "steady" | "wall";
  /**
   * The series' first time, without jitter.
   */
  start?: When;
  /**
   * The series' firings so far. From 0 to 1000000000.
   */
  fired?: number;
  /**
   * Those of them that failed for good. From 0 to 1000000000.
   */
  failedFirings?: number;
  /**
   * How far to look: ahead, or for TRENDS back. At least 1ms. Default: 1h.
   */
  span?: Duration;
  /**
   * Into how many equal parts to cut the span. Each is whole milliseconds long. From 1 to 120.
   * Default: 60.
   */
  buckets?: number;
  /**
   * With yes, show the queues that have drained lately, and whose counters are kept. Default:
   * no.
   */
  drained?: boolean;
  /**
   * Show first the queues with the most jobs in a state, the oldest ready job, the greatest
   * growth, or the worst status.
   */
  sort?: "waiting" | "ready" | "leased" | "dead" | "oldest" | "growth" | "trouble";
  /**
   * Only queues with jobs in this state, with growth above zero, or with a status of dead or
   * worse.
   */
  having?: "waiting" | "ready" | "leased" | "dead" | "oldest" | "growth" | "trouble";
  /**
   * Only queues with this anywhere in their names, in any letter case. Up to 200 bytes.
   */
  contains?: string;
  /**
   * Whether its headers came without the webhook right, and so are sent to no URL.
   */
  headersHeld?: boolean;
}

export type PutOptions = Pick<
  Options,
  | "id"
  | "ifExists"
  | "group"
  | "url"
  | "endpoint"
  | "type"
  | "method"
  | "headers"
  | "attempts"
  | "expires"
  | "every"
  | "cron"
  | "tz"
  | "jitter"
  | "until"
  | "count"
  | "missed"
  | "backoff"
>;

export type MoveOptions = Pick<
  Options,
  | "tz"
  | "dryRun"
>;

export type UpdateOptions = Clearable<
  Options,
  | "group"
  | "url"
  | "endpoint"
  | "type"
  | "method"
  | "headers"
  | "attempts"
  | "expires"
  | "every"
  | "cron"
  | "tz"
  | "jitter"
  | "until"
  | "count"
  | "missed"
  | "backoff"
>;

export type ListOptions = Pick<
  Options,
  | "group"
  | "state"
  | "prefix"
  | "from"
  | "to"
  | "payloads"
  | "limit"
>;

export type HistoryOptions = Pick<
  Options,
  | "id"
  | "group"
  | "event"
  | "from"
  | "to"
  | "limit"
>;

export type QueuesOptions = Pick<
  Options,
  | "id"
  | "prefix"
  | "limit"
  | "drained"
  | "sort"
  | "having"
  | "contains"
>;

export type TimelineOptions = Pick<
  Options,
  | "span"
  | "buckets"
>;

export type TrendsOptions = Pick<
  Options,
  | "span"
>;

export type EndpointsOptions = Pick<
  Options,
  | "limit"
>;

export type TakeOptions = Pick<
  Options,
  | "count"
  | "lease"
  | "wait"
>;

export type QueueOptions = Clearable<
  Options,
  | "url"
  | "endpoint"
  | "attempts"
  | "expires"
  | "backoff"
  | "maxBackoff"
  | "rate"
  | "concurrency"
  | "groupConcurrency"
  | "groupRate"
  | "priority"
  | "retain"
  | "restartGrace"
  | "onDead"
>;

export type ReviveOptions = Pick<
  Options,
  | "id"
  | "group"
  | "prefix"
  | "dryRun"
>;

export type PurgeOptions = Pick<
  Options,
  | "group"
  | "state"
  | "prefix"
  | "dryRun"
>;

export type DumpOptions = Pick<
  Options,
  | "limit"
>;

export type RestoreOptions = Pick<
  Options,
  | "id"
  | "group"
  | "url"
  | "endpoint"
  | "type"
  | "method"
  | "headers"
  | "attempts"
  | "expires"
  | "every"
  | "cron"
  | "tz"
  | "jitter"
  | "until"
  | "count"
  | "missed"
  | "state"
  | "reason"
  | "backoff"
  | "tried"
  | "retryAt"
  | "endedAt"
  | "late"
  | "clock"
  | "start"
  | "fired"
  | "failedFirings"
  | "headersHeld"
>;

/** Some figures are only for a queue, and some only for the daemon. */
export interface Stats {
  waiting?: number;
  ready?: number;
  leased?: number;
  dead?: number;
  retained?: number;
  subscribers?: number;
  put?: number;
  delivered?: number;
  acked?: number;
  retried?: number;
  died?: number;
  failed_firings?: number;
  skipped_firings?: number;
  cancelled?: number;
  expired?: number;
  purged?: number;
  next_due_ms?: number | null;
  oldest_ready_age_ms?: number | null;
  lateness_p50_us?: number | null;
  lateness_p99_us?: number | null;
  lateness_p999_us?: number | null;
  lateness_max_us?: number | null;
  paused?: boolean;
  queues?: number;
  connections?: number;
  journal_bytes?: number;
  live_bytes?: number;
  history_bytes?: number;
  notices_owed?: number;
  disk_full?: boolean;
  memory_bytes?: number;
  failed_reads?: number;
  syncs?: number;
  sync_p50_us?: number | null;
  sync_p99_us?: number | null;
  uptime_s?: number | null;
}
