// The shapes of the daemon's replies.

/**
 * @typedef {"waiting" | "ready" | "leased" | "dead"} State
 * @typedef {Record<State | "subscribers", number> & {oldest_ready_age_ms: number | null}} Counts
 * @typedef {Counts & {name: string, status: string, growth: number}} Queue
 * @typedef {Counts & {put: number, next_due_ms: number | null, paused?: boolean}} Stats
 * @typedef {Stats & {disk_full: boolean} & Record<"queues" | "connections" | "memory_bytes"
 *   | "journal_bytes" | "sync_p99_us" | "uptime_s", number>} DaemonStats
 * @typedef {Record<"from_ms" | "step_ms" | "to_ms" | "since_ms", number>
 *   & Record<State | "put" | "delivered" | "retried" | "died" | "lateness_p50_us"
 *   | "lateness_p99_us", (number | null)[]>} Trends
 * @typedef {{id: string, queue: string, state: string, due_ms: number, attempts: number,
 *   last_error: string | null, next_firings?: string[]}
 *   & Partial<Record<"max_attempts" | "fired" | "failed_firings" | "count", number>>
 *   & Partial<Record<"retry_at" | "ended_at" | "expires" | "every" | "cron" | "tz" | "url"
 *   | "until" | "group" | "endpoint" | "type" | "payload" | "payload_base64", string>>} Job
 * @typedef {Record<"id" | "event" | "at" | "due", string>
 *   & Partial<Record<"queue" | "error" | "retry_at" | "next_due", string>>
 *   & Partial<Record<"attempt" | "count" | "status" | "took_us", number>>} JobEvent
 * @typedef {{next: string | null}} Page
 * @typedef {Page & {jobs: Job[]}} JobPage
 * @typedef {Page & {queues: Queue[]}} QueuePage
 * @typedef {Page & {events: JobEvent[], since: string | null}} EventPage
 */

/** @type {State[]} */
export const STATES = ["waiting", "ready", "leased", "dead"];
