#include "protocol/commands.h"
#include "protocol/headers.h"
#include "protocol/names.h"
#include "protocol/serial.h"

#define NAME(literal) .name = {literal, sizeof(literal) - 1}
#define KEYWORDS(...) .kind = KIND_KEYWORD, .keywords = ((const char *const[]){__VA_ARGS__, NULL})
#define NUMBER(least, most) .kind = KIND_NUMBER, .placeholder = "N", .min = (least), .max = (most)
#define DURATION(least_us)                                                                         \
    .kind = KIND_DURATION, .placeholder = "DURATION", .min = (least_us), .max = DURATION_US_MAX
#define INSTANT .kind = KIND_INSTANT, .placeholder = "TIME", .example = "2027-03-01T09:00:00Z"
#define WHEN .kind = KIND_WHEN, .placeholder = "TIME", .min = INSTANT_US_MIN, .max = INSTANT_US_MAX
#define YES_OR_NO KEYWORDS("no", "yes"), .fallback_is = "no", .example = "yes"
#define MEASURE                                                                                    \
    KEYWORDS([MEASURE_WAITING] = "waiting", [MEASURE_READY] = "ready",                             \
             [MEASURE_LEASED] = "leased", [MEASURE_DEAD] = "dead", [MEASURE_OLDEST] = "oldest",    \
             [MEASURE_GROWTH] = "growth", [MEASURE_TROUBLE] = "trouble")
#define BYTES(least, most) .kind = KIND_TEXT, .min = (least), .max = (most)
#define CHECKED(function) .kind = KIND_TEXT, .check = (function)

_Static_assert(OPTION_COUNT < 64, "each option has a bit in request.given");

/* clang-format off */
const struct option_spec option_specs[OPTION_COUNT] = {
    [OPTION_ID] = {
        NAME("id"), CHECKED(job_id_check), .placeholder = "ID", .example = "A17",
        .help = "A job's id. PUT takes one of your own, or else makes one that is never used again.",
    },
    [OPTION_IF_EXISTS] = {
        NAME("if-exists"),
        KEYWORDS([IF_EXISTS_KEEP] = "keep", [IF_EXISTS_REPLACE] = "replace",
                 [IF_EXISTS_LATER] = "later", [IF_EXISTS_UPDATE] = "update"),
        .fallback_is = "keep", .example = "replace",
        .help = "What to do when the id is taken: keep the old job and answer EXISTS, replace it, "
                "replace it only if the new time is later, or update all of it but its time. A dead "
                "job is always replaced.",
    },
    [OPTION_SERIAL] = {
        NAME("serial"), CHECKED(serial_check), .placeholder = "SOURCE:N[:PREVIOUS]",
        .example = "shop:17",
        .help = "Your number for this change, so that it is made once however often it is sent, and "
                "only after the previous one.",
    },
    [OPTION_BYTES] = {
        NAME("bytes"), NUMBER(0, INT64_MAX), .example = "5",
        .help = "The payload is the N bytes after this line, followed by a line end.",
    },
    [OPTION_URL] = {
        NAME("url"), BYTES(1, URL_BYTES_MAX), .placeholder = "URL",
        .example = "https://example.com/hook",
        .help = "Deliver by webhook, to this URL.",
    },
    [OPTION_ENDPOINT] = {
        NAME("endpoint"), CHECKED(endpoint_name_check), .placeholder = "NAME", .example = "billing",
        .help = "Deliver by webhook, to this endpoint of the config file.",
    },
    [OPTION_TYPE] = {
        NAME("type"), CHECKED(media_type_check), .placeholder = "MEDIA-TYPE",
        .example = "application/json",
        .help = "The webhook's Content-Type.",
    },
    [OPTION_ATTEMPTS] = {
        NAME("attempts"), NUMBER(1, ATTEMPTS_MAX), .fallback = ATTEMPTS_DEFAULT, .example = "5",
        .help = "Deliveries before a job is dead. A job's own number beats its queue's.",
    },
    [OPTION_EXPIRES] = {
        NAME("expires"), DURATION(US_PER_MS), .example = "1h",
        .help = "Start no delivery, and drop the job, this long after it fell due (or was put, if "
                "that is later). A job's own time beats its queue's.",
    },
    [OPTION_EVERY] = {
        NAME("every"), DURATION(US_PER_MS), .example = "15m",
        .help = "Repeat at this interval until cancelled, from <when> on.",
    },
    [OPTION_CRON] = {
        NAME("cron"), BYTES(1, CRON_BYTES_MAX), .placeholder = "\"EXPR\"",
        .example = "\"0 9 * * mon-fri\"",
        .help = "Repeat at the times of this cron expression until cancelled, from <when> on.",
    },
    [OPTION_TZ] = {
        NAME("tz"), BYTES(1, ZONE_BYTES_MAX), .placeholder = "ZONE", .example = "Europe/Berlin",
        .help = "The time zone of a local <when>, and of cron, which is otherwise in UTC.",
    },
    [OPTION_STATE] = {
        NAME("state"), .kind = KIND_KEYWORD, .keywords = state_names, .placeholder = "STATE",
        .example = "dead",
        .help = "The state of the jobs.",
    },
    [OPTION_PREFIX] = {
        NAME("prefix"), BYTES(0, JOB_ID_BYTES_MAX), .placeholder = "PREFIX", .example = "user-",
        .help = "Only those whose id, or for QUEUES whose name, starts with this.",
    },
    [OPTION_LIMIT] = {
        NAME("limit"), NUMBER(1, PAGE_SIZE_MAX), .fallback = PAGE_SIZE_DEFAULT, .example = "20",
        .help = "The most entries on a page.",
    },
    [OPTION_AFTER] = {
        NAME("after"), BYTES(1, CURSOR_BYTES_MAX), .placeholder = "CURSOR", .example = "CURSOR",
        .help = "Go on from the page whose \"next\" this was.",
    },
    [OPTION_PREFETCH] = {
        NAME("prefetch"), NUMBER(1, PREFETCH_MAX), .fallback = PREFETCH_DEFAULT, .example = "10",
        .help = "The most jobs held unanswered at a time.",
    },
    [OPTION_LEASE] = {
        NAME("lease"), DURATION(US_PER_MS), .fallback = LEASE_US_DEFAULT, .example = "5m",
        .help = "The time to answer a job in, before the attempt counts as failed.",
    },
    [OPTION_WAIT] = {
        NAME("wait"), .kind = KIND_DURATION, .placeholder = "DURATION", .max = WAIT_US_MAX,
        .fallback_is = "0s", .example = "20s",
        .help = "How long to wait for a job, 60s at most.",
    },
    [OPTION_ACK] = {
        NAME("ack"), KEYWORDS([ACK_MANUAL] = "manual", [ACK_AUTO] = "auto"),
        .fallback_is = "manual", .example = "auto",
        .help = "With auto a job ends as it is sent. That is for watching by hand, and can lose "
                "jobs.",
    },
    [OPTION_REASON] = {
        NAME("reason"), BYTES(0, REASON_BYTES_MAX), .placeholder = "\"TEXT\"",
        .example = "\"the mail server is down\"",
        .help = "What went wrong; shown as the job's last_error. A longer text is cut.",
    },
    [OPTION_BACKOFF] = {
        NAME("backoff"), .kind = KIND_DURATIONS, .placeholder = "DURATION[,...]", .min = US_PER_MS,
        .max = DURATION_US_MAX, .fallback_is = "1s", .example = "10s",
        .help = "The wait after a first failure, which doubles with each further one, with jitter. "
                "A list, as in 15s,15s,30s,3m, gives each wait exactly, and its last repeats. A "
                "job's own beats its queue's.",
    },
    [OPTION_MAX_BACKOFF] = {
        NAME("max-backoff"), DURATION(US_PER_MS), .fallback = MAX_BACKOFF_US_DEFAULT,
        .example = "1h",
        .help = "The longest wait after a failure.",
    },
    [OPTION_RATE] = {
        NAME("rate"), .kind = KIND_RATE, .placeholder = "N/TIME", .example = "100/s",
        .help = "The most deliveries per time, evenly spaced: 100/s, 5/m or 1/10s.",
    },
    [OPTION_RETAIN] = {
        NAME("retain"), DURATION(0), .example = "7d",
        .help = "Remember for this long how and when each job ended. GET and LIST show it, and a "
                "PUT of its id treats it as any other: by default it answers EXISTS.",
    },
    [OPTION_RESTART_GRACE] = {
        NAME("restart-grace"), DURATION(0), .example = "2m",
        .help = "Hold deliveries this long after the daemon starts, so that heartbeats can renew "
                "their timers first.",
    },
    [OPTION_ON_DEAD] = {
        NAME("on-dead"), CHECKED(queue_name_check), .placeholder = "QUEUE", .example = "alerts",
        .help = "When a job dies or expires, or a firing fails for good, put a notice of it in this "
                "queue.",
    },
    [OPTION_TRIED] = {
        NAME("tried"), NUMBER(0, ATTEMPTS_MAX), .example = "3",
        .help = "The attempts made so far.",
    },
    [OPTION_RETRY_AT] = {
        NAME("retry-at"), INSTANT,
        .help = "When the next attempt is due.",
    },
    [OPTION_ENDED_AT] = {
        NAME("ended-at"), INSTANT,
        .help = "When the job ended.",
    },
    [OPTION_LATE] = {
        NAME("late"), KEYWORDS("no", "yes"), .example = "yes",
        .help = "Whether a delivery may have started, so that CANCEL must answer OK late.",
    },
    [OPTION_CLOCK] = {
        NAME("clock"), KEYWORDS([STEADY_CLOCK] = "steady", [WALL_CLOCK] = "wall"),
        .example = "steady",
        .help = "Whether the due time ignores steps of the wall clock, as a delay does, or follows "
                "them.",
    },
    [OPTION_SPAN] = {
        NAME("span"), DURATION(US_PER_MS), .fallback = SPAN_US_DEFAULT, .example = "1d",
        .help = "How far to look: ahead, or for TRENDS back.",
    },
    [OPTION_BUCKETS] = {
        NAME("buckets"), NUMBER(1, BUCKETS_MAX), .fallback = BUCKETS_DEFAULT, .example = "24",
        .help = "Into how many equal parts to cut the span. Each is whole milliseconds long.",
    },
    [OPTION_PAYLOAD] = {
        NAME("payload"), BYTES(0, LINE_BYTES_MAX), .placeholder = "\"TEXT\"", .example = "\"new text\"",
        .help = "The new payload. Programs should send it with bytes= instead.",
    },
    [OPTION_GROUP] = {
        NAME("group"), CHECKED(group_name_check), .placeholder = "NAME", .example = "user42",
        .help = "The user, tenant or order that a job belongs to.",
    },
    [OPTION_METHOD] = {
        NAME("method"),
        KEYWORDS([METHOD_POST] = "POST", [METHOD_PUT] = "PUT", [METHOD_PATCH] = "PATCH",
                 [METHOD_DELETE] = "DELETE", [METHOD_GET] = "GET"),
        .fallback_is = "POST", .example = "PATCH",
        .help = "The HTTP method of the call to url. With GET, the job has no payload.",
    },
    [OPTION_HEADER] = {
        NAME("header"), CHECKED(header_check), .placeholder = "\"NAME: VALUE\"",
        .example = "\"X-Team: shop\"",
        .help = "A header, for the webhook or the subscriber. Give up to 32, of 4096 bytes together.",
    },
    [OPTION_JITTER] = {
        NAME("jitter"), DURATION(US_PER_MS), .example = "10m",
        .help = "Make each firing later by a part of this, which follows from queue and id alone.",
    },
    [OPTION_UNTIL] = {
        NAME("until"), WHEN, .example = "2099-03-01T09:00:00Z",
        .help = "End the series after this time.",
    },
    [OPTION_AMOUNT] = {
        NAME("count"), NUMBER(1, FIRINGS_MAX), .example = "3",
        .help = "For a series, the firings after which it ends; skipped ones do not count. For "
                "TAKE, the most jobs to give: one by default, and never over 1000.",
    },
    [OPTION_MISSED] = {
        NAME("missed"), KEYWORDS([MISSED_ONCE] = "once", [MISSED_ALL] = "all", [MISSED_SKIP] = "skip"),
        .fallback_is = "once", .example = "all",
        .help = "For a series that has fallen behind: fire once for all the times that have passed, "
                "fire for each of the last 1000, or skip a firing that is over a minute late.",
    },
    [OPTION_EVENT] = {
        NAME("event"), .kind = KIND_KEYWORD, .keywords = event_names, .placeholder = "EVENT",
        .example = "dead",
        .help = "Only events of this kind.",
    },
    [OPTION_FROM] = {
        NAME("from"), WHEN, .example = "2027-03-01T00:00:00Z",
        .help = "Only jobs that are due or to be retried, or events, at this time or later.",
    },
    [OPTION_TO] = {
        NAME("to"), WHEN, .example = "1h",
        .help = "Only those at this time or earlier.",
    },
    [OPTION_PAYLOADS] = {
        NAME("payloads"), YES_OR_NO,
        .help = "With yes, show the payloads too.",
    },
    [OPTION_DRY_RUN] = {
        NAME("dry-run"), YES_OR_NO,
        .help = "With yes, change nothing, and answer as if it had been done.",
    },
    [OPTION_META] = {
        NAME("meta"), YES_OR_NO,
        .help = "With yes, each JOB line ends with JSON: group, headers, firing, max_attempts and "
                "receipt.",
    },
    [OPTION_DELAY] = {
        NAME("delay"), DURATION(0), .example = "10m",
        .help = "Have the jobs come back only after this long.",
    },
    [OPTION_CONCURRENCY] = {
        NAME("concurrency"), NUMBER(1, CONCURRENCY_MAX), .example = "10",
        .help = "The most jobs under way at once, over all subscribers and webhooks.",
    },
    [OPTION_GROUP_CONCURRENCY] = {
        NAME("group-concurrency"), NUMBER(1, CONCURRENCY_MAX), .example = "1",
        .help = "The same for each group. Groups then take turns. With 1, a group's jobs go "
                "strictly in order, also through retries.",
    },
    [OPTION_GROUP_RATE] = {
        NAME("group-rate"), .kind = KIND_RATE, .placeholder = "N/TIME", .example = "10/s",
        .help = "As rate, for each group. Groups then take turns.",
    },
    [OPTION_PRIORITY] = {
        NAME("priority"), NUMBER(-PRIORITY_MAX, PRIORITY_MAX), .fallback_is = "0", .example = "10",
        .help = "Among the queues of one SUB name*, a higher one is served first.",
    },
    [OPTION_START] = {
        NAME("start"), INSTANT,
        .help = "The series' first time, without jitter.",
    },
    [OPTION_FIRED] = {
        NAME("fired"), NUMBER(0, FIRINGS_MAX), .example = "2",
        .help = "The series' firings so far.",
    },
    [OPTION_FAILED_FIRINGS] = {
        NAME("failed-firings"), NUMBER(0, FIRINGS_MAX), .example = "1",
        .help = "Those of them that failed for good.",
    },
    [OPTION_HEADERS_HELD] = {
        NAME("headers-held"), KEYWORDS("no", "yes"), .example = "yes",
        .help = "Whether its headers came without the webhook right, and so are sent to no URL.",
    },
    [OPTION_SORT] = {
        NAME("sort"), MEASURE, .example = "dead",
        .help = "Show first the queues with the most jobs in a state, the oldest ready job, the "
                "greatest growth, or the worst status.",
    },
    [OPTION_HAVING] = {
        NAME("having"), MEASURE, .example = "trouble",
        .help = "Only queues with jobs in this state, with growth above zero, or with a status of "
                "dead or worse.",
    },
    [OPTION_CONTAINS] = {
        NAME("contains"), BYTES(0, QUEUE_NAME_BYTES_MAX), .placeholder = "TEXT", .example = "mail",
        .help = "Only queues with this anywhere in their names, in any letter case.",
    },
    [OPTION_DRAINED] = {
        NAME("drained"), YES_OR_NO,
        .help = "With yes, show the queues that have drained lately, and whose counters are kept.",
    },
};
/* clang-format on */
