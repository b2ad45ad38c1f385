// Code generated from protocol/ by `make docs`. DO NOT EDIT.

package delayq

import "time"

const lineBytesMax = 32768
const payloadBytesMax = 4194304
const reasonBytesMax = 1024

var readingVerbs = setOf(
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
)

// WithID is the option id.
// A job's id. PUT takes one of your own, or else makes one that is never used again.
func WithID(value string) Option { return textOption("id", value) }

// WithIfExists is the option if-exists.
// What to do when the id is taken: keep the old job and answer EXISTS, replace it, replace it
// only if the new time is later, or update all of it but its time. A dead job is always
// replaced. Default: keep.
func WithIfExists(value string) Option { return textOption("if-exists", value) }

// WithGroup is the option group.
// The user, tenant or order that a job belongs to.
func WithGroup(value string) Option { return textOption("group", value) }

// WithURL is the option url.
// Deliver by webhook, to this URL. Up to 2048 bytes.
func WithURL(value string) Option { return textOption("url", value) }

// WithEndpoint is the option endpoint.
// Deliver by webhook, to this endpoint of the config file.
func WithEndpoint(value string) Option { return textOption("endpoint", value) }

// WithType is the option type.
// The webhook's Content-Type.
func WithType(value string) Option { return textOption("type", value) }

// WithMethod is the option method.
// The HTTP method of the call to url. With GET, the job has no payload. Default: POST.
func WithMethod(value string) Option { return textOption("method", value) }

// WithHeaders is the option header.
// A header, for the webhook or the subscriber. Give up to 32, of 4096 bytes together.
func WithHeaders(value map[string]string) Option { return headersOption("header", value) }

// WithAttempts is the option attempts.
// Deliveries before a job is dead. A job's own number beats its queue's. From 1 to 1000000.
// Default: 25.
func WithAttempts(value int) Option { return numberOption("attempts", value) }

// WithExpires is the option expires.
// Start no delivery, and drop the job, this long after it fell due (or was put, if that is
// later). A job's own time beats its queue's. At least 1ms.
func WithExpires(value time.Duration) Option { return durationOption("expires", value) }

// WithEvery is the option every.
// Repeat at this interval until cancelled, from <when> on. At least 1ms.
func WithEvery(value time.Duration) Option { return durationOption("every", value) }

// WithCron is the option cron.
// Repeat at the times of this cron expression until cancelled, from <when> on. Up to 512 bytes.
func WithCron(value string) Option { return textOption("cron", value) }

// WithTZ is the option tz.
// The time zone of a local <when>, and of cron, which is otherwise in UTC. Up to 64 bytes.
func WithTZ(value string) Option { return textOption("tz", value) }

// WithJitter is the option jitter.
// Make each firing later by a part of this, which follows from queue and id alone. At least
// 1ms.
func WithJitter(value time.Duration) Option { return durationOption("jitter", value) }

// WithUntil is the option until.
// End the series after this time.
func WithUntil(value When) Option { return textOption("until", value) }

// WithCount is the option count.
// For a series, the firings after which it ends; skipped ones do not count. For TAKE, the most
// jobs to give: one by default, and never over 1000. From 1 to 1000000000.
func WithCount(value int) Option { return numberOption("count", value) }

// WithMissed is the option missed.
// For a series that has fallen behind: fire once for all the times that have passed, fire for
// each of the last 1000, or skip a firing that is over a minute late. Default: once.
func WithMissed(value string) Option { return textOption("missed", value) }

// WithState is the option state.
// The state of the jobs. One of waiting, ready, leased, dead, done, cancelled, expired, purged.
func WithState(value string) Option { return textOption("state", value) }

// WithPrefix is the option prefix.
// Only those whose id, or for QUEUES whose name, starts with this. Up to 255 bytes.
func WithPrefix(value string) Option { return textOption("prefix", value) }

// WithEvent is the option event.
// Only events of this kind. One of done, failed, dead, expired, cancelled, purged, replaced,
// moved, revived, skipped.
func WithEvent(value string) Option { return textOption("event", value) }

// WithFrom is the option from.
// Only jobs that are due or to be retried, or events, at this time or later.
func WithFrom(value When) Option { return textOption("from", value) }

// WithTo is the option to.
// Only those at this time or earlier.
func WithTo(value When) Option { return textOption("to", value) }

// WithPayloads is the option payloads.
// With yes, show the payloads too. Default: no.
func WithPayloads(value bool) Option { return flagOption("payloads", value) }

// WithDryRun is the option dry-run.
// With yes, change nothing, and answer as if it had been done. Default: no.
func WithDryRun(value bool) Option { return flagOption("dry-run", value) }

// WithLimit is the option limit.
// The most entries on a page. From 1 to 10000. Default: 100.
func WithLimit(value int) Option { return numberOption("limit", value) }

// WithLease is the option lease.
// The time to answer a job in, before the attempt counts as failed. At least 1ms. Default: 30s.
func WithLease(value time.Duration) Option { return durationOption("lease", value) }

// WithWait is the option wait.
// How long to wait for a job, 60s at most. Default: 0s.
func WithWait(value time.Duration) Option { return durationOption("wait", value) }

// WithReason is the option reason.
// What went wrong; shown as the job's last_error. A longer text is cut. Up to 1024 bytes.
func WithReason(value string) Option { return textOption("reason", value) }

// WithBackoff is the option backoff.
// The wait after a first failure, which doubles with each further one, with jitter. A list, as
// in 15s,15s,30s,3m, gives each wait exactly, and its last repeats. A job's own beats its
// queue's. At least 1ms. Default: 1s.
func WithBackoff(value ...time.Duration) Option { return durationsOption("backoff", value) }

// WithMaxBackoff is the option max-backoff.
// The longest wait after a failure. At least 1ms. Default: 6h.
func WithMaxBackoff(value time.Duration) Option { return durationOption("max-backoff", value) }

// WithRate is the option rate.
// The most deliveries per time, evenly spaced: 100/s, 5/m or 1/10s.
func WithRate(value string) Option { return textOption("rate", value) }

// WithConcurrency is the option concurrency.
// The most jobs under way at once, over all subscribers and webhooks. From 1 to 1000000000.
func WithConcurrency(value int) Option { return numberOption("concurrency", value) }

// WithGroupConcurrency is the option group-concurrency.
// The same for each group. Groups then take turns. With 1, a group's jobs go strictly in order,
// also through retries. From 1 to 1000000000.
func WithGroupConcurrency(value int) Option { return numberOption("group-concurrency", value) }

// WithGroupRate is the option group-rate.
// As rate, for each group. Groups then take turns.
func WithGroupRate(value string) Option { return textOption("group-rate", value) }

// WithPriority is the option priority.
// Among the queues of one SUB name*, a higher one is served first. From -100 to 100. Default:
// 0.
func WithPriority(value int) Option { return numberOption("priority", value) }

// WithRetain is the option retain.
// Remember for this long how and when each job ended. GET and LIST show it, and a PUT of its id
// treats it as any other: by default it answers EXISTS.
func WithRetain(value time.Duration) Option { return durationOption("retain", value) }

// WithRestartGrace is the option restart-grace.
// Hold deliveries this long after the daemon starts, so that heartbeats can renew their timers
// first.
func WithRestartGrace(value time.Duration) Option { return durationOption("restart-grace", value) }

// WithOnDead is the option on-dead.
// When a job dies or expires, or a firing fails for good, put a notice of it in this queue.
func WithOnDead(value string) Option { return textOption("on-dead", value) }

// WithTried is the option tried.
// The attempts made so far. From 0 to 1000000.
func WithTried(value int) Option { return numberOption("tried", value) }

// WithRetryAt is the option retry-at.
// When the next attempt is due.
func WithRetryAt(value When) Option { return textOption("retry-at", value) }

// WithEndedAt is the option ended-at.
// When the job ended.
func WithEndedAt(value When) Option { return textOption("ended-at", value) }

// WithLate is the option late.
// Whether a delivery may have started, so that CANCEL must answer OK late.
func WithLate(value bool) Option { return flagOption("late", value) }

// WithClock is the option clock.
// Whether the due time ignores steps of the wall clock, as a delay does, or follows them.
func WithClock(value string) Option { return textOption("clock", value) }

// WithStart is the option start.
// The series' first time, without jitter.
func WithStart(value When) Option { return textOption("start", value) }

// WithFired is the option fired.
// The series' firings so far. From 0 to 1000000000.
func WithFired(value int) Option { return numberOption("fired", value) }

// WithFailedFirings is the option failed-firings.
// Those of them that failed for good. From 0 to 1000000000.
func WithFailedFirings(value int) Option { return numberOption("failed-firings", value) }

// WithSpan is the option span.
// How far to look: ahead, or for TRENDS back. At least 1ms. Default: 1h.
func WithSpan(value time.Duration) Option { return durationOption("span", value) }

// WithBuckets is the option buckets.
// Into how many equal parts to cut the span. Each is whole milliseconds long. From 1 to 120.
// Default: 60.
func WithBuckets(value int) Option { return numberOption("buckets", value) }

// WithDrained is the option drained.
// With yes, show the queues that have drained lately, and whose counters are kept. Default: no.
func WithDrained(value bool) Option { return flagOption("drained", value) }

// WithSort is the option sort.
// Show first the queues with the most jobs in a state, the oldest ready job, the greatest
// growth, or the worst status.
func WithSort(value string) Option { return textOption("sort", value) }

// WithHaving is the option having.
// Only queues with jobs in this state, with growth above zero, or with a status of dead or
// worse.
func WithHaving(value string) Option { return textOption("having", value) }

// WithContains is the option contains.
// Only queues with this anywhere in their names, in any letter case. Up to 200 bytes.
func WithContains(value string) Option { return textOption("contains", value) }

// WithHeadersHeld is the option headers-held.
// Whether its headers came without the webhook right, and so are sent to no URL.
func WithHeadersHeld(value bool) Option { return flagOption("headers-held", value) }

// Stats has the figures of a queue or of the daemon. One that does not apply is zero.
type Stats struct {
	Waiting int64 `json:"waiting"`

	Ready int64 `json:"ready"`

	Leased int64 `json:"leased"`

	Dead int64 `json:"dead"`

	Retained int64 `json:"retained"`

	Subscribers int64 `json:"subscribers"`

	Put int64 `json:"put"`

	Delivered int64 `json:"delivered"`

	Acked int64 `json:"acked"`

	Retried int64 `json:"retried"`

	Died int64 `json:"died"`

	FailedFirings int64 `json:"failed_firings"`

	SkippedFirings int64 `json:"skipped_firings"`

	Cancelled int64 `json:"cancelled"`

	Expired int64 `json:"expired"`

	Purged int64 `json:"purged"`

	NextDueMs int64 `json:"next_due_ms"`

	OldestReadyAgeMs int64 `json:"oldest_ready_age_ms"`

	LatenessP50Us int64 `json:"lateness_p50_us"`

	LatenessP99Us int64 `json:"lateness_p99_us"`

	LatenessP999Us int64 `json:"lateness_p999_us"`

	LatenessMaxUs int64 `json:"lateness_max_us"`

	Paused bool `json:"paused"`

	Queues int64 `json:"queues"`

	Connections int64 `json:"connections"`

	JournalBytes int64 `json:"journal_bytes"`

	LiveBytes int64 `json:"live_bytes"`

	HistoryBytes int64 `json:"history_bytes"`

	NoticesOwed int64 `json:"notices_owed"`

	DiskFull bool `json:"disk_full"`

	MemoryBytes int64 `json:"memory_bytes"`

	FailedReads int64 `json:"failed_reads"`

	Syncs int64 `json:"syncs"`

	SyncP50Us int64 `json:"sync_p50_us"`

	SyncP99Us int64 `json:"sync_p99_us"`

	UptimeS int64 `json:"uptime_s"`
}
