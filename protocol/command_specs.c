#include "protocol/commands.h"
#include "protocol/fields.h"

#define NAME(literal) .name = {literal, sizeof(literal) - 1}
#define TAKES(option) OPTION_BIT(OPTION_##option)
#define JOB_OPTIONS (TAKES(ID) | TAKES(BYTES) | JOB_FIELD_OPTIONS)
#define PAGE_OPTIONS (TAKES(LIMIT) | TAKES(AFTER))

/* clang-format off */
#define ENDED_JOB_EXISTS {"EXISTS <id> <due> <state>", \
    "The id is retained for a job that has ended: done, cancelled, expired or purged. " \
    "Nothing changed, and nothing will fire."}
#define NO_SUCH_JOB {"NOT_FOUND", "The queue has no such job."}
#define SHARD_AWAY \
    {"OK <count> partial", "With *, in a cluster: a shard was away. Send the command again."}
#define LEASES_ENDED \
    {"NOT_FOUND <tag> ...", "The leases of these tags had ended. The other tags took effect."}

const char *const right_names[] = {"put", "consume", "read", "admin", "webhook", NULL};

const struct time_form time_forms[] = {
    {"a delay, in ns us ms s m h d w or their long forms",
     "500ms 1.5s 90min 1h30m 2days +10s \"1.5 hours\""},
    {"a delay in ISO 8601", "PT30M P1DT2H P2W"},
    {"at once", "now 0"},
    {"a date with its offset; seconds are optional",
     "2027-03-01T09:00:00+08:00 2027-03-01t01:00z \"2027-03-01 01:00:00+00\" "
     "\"Mon, 01 Mar 2027 01:00:00 GMT\""},
    {"a local time, where the command has tz=", "2027-03-01T09:00 09:00 \"tomorrow 9pm\""},
    {"Unix time", "@1803862800 @1803862800.25 @1803862800000ms"},
    {0},
};

const struct command_spec command_specs[VERB_COUNT] = {
    [VERB_PUT] = {
        NAME("PUT"), .scope = SCOPE_QUEUE, .right = RIGHT_PUT, .shape = SHAPE_JOB,
        .result = RESULT_JOB_TIME,
        .options = JOB_OPTIONS | TAKES(IF_EXISTS) | TAKES(SERIAL),
        .usage = "PUT <queue> [option=value ...] <when> [payload]",
        .summary = "Store a job, to be delivered at a time.",
        .details = "Options stand before <when>. The payload is all that follows the one space "
                   "after <when>; programs should send it with bytes= instead. A job has url or "
                   "endpoint, not both, and every excludes both cron and tz.",
        .replies = {
            {"OK <id> <due>", "The job is on disk. <due> is Unix time in milliseconds."},
            {"OK <id> <due> replaced", "It took the place of a job with that id."},
            {"OK <id> <due> replaced late",
             "The same, but a delivery of the old job had or may have started."},
            {"EXISTS <id> <due>", "The id is taken by a job due then. Nothing changed."},
            ENDED_JOB_EXISTS,
        },
        .examples = {
            "PUT orders 1.5s hello",
            "PUT orders id=A17 30m {\"close\":\"A17\"}",
            "PUT mail id=digest if-exists=replace 2027-03-01T09:00+08:00 send",
            "PUT reports id=daily cron=\"0 9 * * *\" tz=Europe/Berlin now run",
        },
    },
    [VERB_CANCEL] = {
        NAME("CANCEL"), .scope = SCOPE_QUEUE, .right = RIGHT_PUT, .shape = SHAPE_QUEUE_ID,
        .result = RESULT_LATE,
        .options = TAKES(SERIAL),
        .usage = "CANCEL <queue> <id> [option=value ...]",
        .summary = "Remove a job, and say whether it was in time.",
        .details = "For a job that repeats, this ends the series.",
        .replies = {
            {"OK", "The job was never delivered and never will be, nor was any that it replaced."},
            {"OK late", "It is removed, but a delivery had or may have started."},
            NO_SUCH_JOB,
        },
        .examples = {"CANCEL orders A17"},
    },
    [VERB_MOVE] = {
        NAME("MOVE"), .scope = SCOPE_QUEUE, .right = RIGHT_PUT, .shape = SHAPE_QUEUE_ID_WHEN,
        .result = RESULT_JOB_TIME,
        .options = TAKES(TZ) | TAKES(DRY_RUN) | TAKES(SERIAL),
        .usage = "MOVE <queue> <id> [option=value ...] <when>",
        .summary = "Give a job a new time.",
        .details = "This is a new firing of the same payload, with fresh attempts.",
        .replies = {
            {"OK <id> <due>", "The job is moved."},
            {"OK <id> <due> late", "It is moved, but a delivery had or may have started."},
            NO_SUCH_JOB,
        },
        .examples = {"MOVE orders A17 1h", "MOVE orders A17 now"},
    },
    [VERB_UPDATE] = {
        NAME("UPDATE"), .scope = SCOPE_QUEUE, .right = RIGHT_PUT, .shape = SHAPE_QUEUE_ID,
        .result = RESULT_JOB_TIME,
        .options = TAKES(BYTES) | TAKES(PAYLOAD) | JOB_FIELD_OPTIONS, .clears = JOB_FIELD_OPTIONS,
        .usage = "UPDATE <queue> <id> [option=value ...]",
        .summary = "Change a job's payload or options, and keep its time.",
        .details = "It changes only what it names, and an empty value clears an option. header= "
                   "replaces all headers, and a new destination drops those that are not given "
                   "again. It never causes another delivery.",
        .replies = {
            {"OK <id> <due>", "The job is changed."},
            {"OK <id> <due> late", "It is changed, but a delivery had or may have started."},
            NO_SUCH_JOB,
        },
        .examples = {"UPDATE orders A17 payload=\"new text\"", "UPDATE orders A17 attempts=3 expires="},
    },
    [VERB_GET] = {
        NAME("GET"), .scope = SCOPE_QUEUE, .right = RIGHT_READ, .shape = SHAPE_QUEUE_ID,
        .access = ACCESS_READS, .result = RESULT_DOCUMENT,
        .usage = "GET <queue> <id>",
        .summary = "Show a job with its payload.",
        .replies = {{"OK {job}", "The job, as JSON."}, NO_SUCH_JOB},
        .examples = {"GET orders A17"},
    },
    [VERB_LIST] = {
        NAME("LIST"), .scope = SCOPE_QUEUE, .right = RIGHT_READ, .shape = SHAPE_QUEUE,
        .access = ACCESS_READS, .result = RESULT_DOCUMENT,
        .options = TAKES(GROUP) | TAKES(STATE) | TAKES(PREFIX) | TAKES(FROM) | TAKES(TO) |
                   TAKES(PAYLOADS) | PAGE_OPTIONS,
        .spans_queues = true,
        .usage = "LIST <queue> [option=value ...]",
        .summary = "Show a queue's jobs, soonest first, a page at a time.",
        .details = "A walk through the pages shows each job that stayed put exactly once. With "
                   "group=, the queue may end in *; the jobs then come queue by queue.",
        .replies = {{"OK {\"jobs\":[...],\"next\":CURSOR}",
                     "The jobs. On the last page, next is null."}},
        .examples = {"LIST orders", "LIST orders state=dead limit=20", "LIST * group=user42 payloads=yes"},
    },
    [VERB_HISTORY] = {
        NAME("HISTORY"), .scope = SCOPE_QUEUE, .right = RIGHT_READ, .shape = SHAPE_QUEUE,
        .access = ACCESS_READS, .result = RESULT_EVENTS,
        .options = TAKES(ID) | TAKES(GROUP) | TAKES(EVENT) | TAKES(FROM) | TAKES(TO) | PAGE_OPTIONS,
        .spans_queues = true,
        .usage = "HISTORY <queue> [option=value ...]",
        .summary = "Show what has become of a queue's jobs, newest first.",
        .details = "Here a delay in from= or to= counts back from now. With group= or id=, the "
                   "queue may end in *.",
        .replies = {{"OK {\"events\":[...],\"next\":CURSOR,\"since\":TIME}",
                     "No event after since is missing. On the last page, next is null."}},
        .examples = {"HISTORY orders id=A17", "HISTORY orders event=dead from=1h", "HISTORY * group=user42"},
    },
    [VERB_QUEUES] = {
        NAME("QUEUES"), .scope = SCOPE_LISTING, .right = RIGHT_READ, .shape = SHAPE_NOTHING,
        .access = ACCESS_READS, .result = RESULT_QUEUES,
        .options = TAKES(ID) | TAKES(PREFIX) | PAGE_OPTIONS | TAKES(DRAINED) | TAKES(SORT) |
                   TAKES(HAVING) | TAKES(CONTAINS),
        .usage = "QUEUES [option=value ...]",
        .summary = "Show the queues, by default in name order, a page at a time.",
        .details = "With id=, it shows those that have a job with that id. Under sort=, a queue "
                   "whose figures change between two pages may be on both, or on neither.",
        .replies = {{"OK {\"queues\":[...],\"next\":CURSOR}",
                     "Each has name, waiting, ready, leased, dead, subscribers, paused, status, "
                     "oldest_ready_age_ms and growth. On the last page, next is null."}},
        .examples = {"QUEUES", "QUEUES prefix=mail.", "QUEUES sort=dead having=dead limit=10"},
    },
    [VERB_STATS] = {
        NAME("STATS"), .scope = SCOPE_QUEUE, .right = RIGHT_READ, .shape = SHAPE_MAYBE_QUEUE,
        .access = ACCESS_READS, .result = RESULT_STATS,
        .usage = "STATS [<queue>]",
        .summary = "Show the counters of the daemon, or of one queue.",
        .replies = {{"OK {\"waiting\":N,\"ready\":N,\"leased\":N,\"dead\":N,...}",
                     "It takes the same time however many jobs there are."}},
        .examples = {"STATS", "STATS orders"},
    },
    [VERB_TIMELINE] = {
        NAME("TIMELINE"), .scope = SCOPE_QUEUE, .right = RIGHT_READ, .shape = SHAPE_MAYBE_QUEUE,
        .access = ACCESS_READS, .result = RESULT_TIMELINE,
        .options = TAKES(SPAN) | TAKES(BUCKETS),
        .usage = "TIMELINE [<queue>] [option=value ...]",
        .summary = "Count the waiting jobs by when they fall due.",
        .details = "A series counts once, at its next firing. A queue whose name looks like an "
                   "option is taken as the queue if that option follows.",
        .replies = {{"OK {\"from_ms\":N,\"bucket_ms\":N,\"counts\":[...]}",
                     "A count for each bucket, from now on."}},
        .examples = {"TIMELINE", "TIMELINE orders span=1d buckets=24"},
    },
    [VERB_TRENDS] = {
        NAME("TRENDS"), .scope = SCOPE_QUEUE, .right = RIGHT_READ, .shape = SHAPE_MAYBE_QUEUE,
        .access = ACCESS_READS, .result = RESULT_TRENDS,
        .options = TAKES(SPAN),
        .usage = "TRENDS [<queue>] [option=value ...]",
        .summary = "Show the rates, backlog and lateness of up to a day, in steps.",
        .details = "A step is 2s for a span of up to 5m, 30s up to 1h, and else 10m.",
        .replies = {{"OK {\"from_ms\":N,\"step_ms\":N,\"to_ms\":N,\"since_ms\":N,\"put\":[...],...}",
                     "An array for each figure, with null where it is not known. The last step "
                     "ends at to_ms. From since_ms on, nothing is missing."}},
        .examples = {"TRENDS", "TRENDS orders span=1d"},
    },
    [VERB_ENDPOINTS] = {
        NAME("ENDPOINTS"), .scope = SCOPE_QUEUE, .right = RIGHT_READ, .shape = SHAPE_QUEUE,
        .access = ACCESS_READS, .result = RESULT_DOCUMENT,
        .options = PAGE_OPTIONS,
        .usage = "ENDPOINTS <queue> [option=value ...]",
        .summary = "Show where a queue's webhooks go, and how each place is doing.",
        .replies = {{"OK {\"endpoints\":[...],\"next\":CURSOR}",
                     "Each has endpoint, default, state, jobs, has_ready, calls, concurrency, "
                     "last_error and probe_at. On the last page, next is null."}},
        .examples = {"ENDPOINTS orders"},
    },
    [VERB_SUB] = {
        NAME("SUB"), .scope = SCOPE_QUEUE, .right = RIGHT_CONSUME, .shape = SHAPE_PATTERN,
        .access = ACCESS_READS, .needs_connection = true,
        .options = TAKES(PREFETCH) | TAKES(LEASE) | TAKES(ACK) | TAKES(META),
        .usage = "SUB <queue> [option=value ...]",
        .summary = "Receive a queue's jobs as they fall due.",
        .details = "Subscribers of a queue share its jobs. A name that ends in * takes all queues "
                   "with that prefix, later ones too, in turns and under one prefetch.",
        .replies = {
            {"OK", "Jobs follow."},
            {"JOB <tag> <queue> <id> <due> <attempt> <bytes>",
             "One for each delivery, with the payload on the next line. Answer with ACK or NACK."},
        },
        .examples = {"SUB orders", "SUB mail.* prefetch=10 lease=5m"},
    },
    [VERB_UNSUB] = {
        NAME("UNSUB"), .scope = SCOPE_QUEUE, .right = RIGHT_CONSUME, .shape = SHAPE_PATTERN,
        .access = ACCESS_READS, .needs_connection = true,
        .usage = "UNSUB <queue>",
        .summary = "End a subscription.",
        .details = "Write the name as SUB had it.",
        .replies = {{"OK", "Jobs already held can still be answered."}},
        .examples = {"UNSUB orders", "UNSUB mail.*"},
    },
    [VERB_TAKE] = {
        NAME("TAKE"), .scope = SCOPE_QUEUE, .right = RIGHT_CONSUME, .shape = SHAPE_QUEUE,
        .access = ACCESS_READS, .result = RESULT_DOCUMENT, .is_long_poll = true,
        .options = TAKES(AMOUNT) | TAKES(WAIT) | TAKES(LEASE),
        .usage = "TAKE <queue> [option=value ...]",
        .summary = "Lease jobs that are due, to be answered by their receipts.",
        .details = "It answers as soon as it has a job, with up to about 1 MiB of them. Another "
                   "command on its connection ends the wait. The leases outlive the connection.",
        .replies = {{"OK {\"jobs\":[...]}", "The jobs, each with its receipt; or none."}},
        .examples = {"TAKE orders", "TAKE orders count=100 wait=20s lease=5m"},
    },
    [VERB_ACK] = {
        NAME("ACK"), .scope = SCOPE_CONNECTION, .right = RIGHT_CONSUME, .shape = SHAPE_TAGS,
        .route = ROUTE_TAGS, .result = RESULT_TAGS,
        .usage = "ACK <tag> [<tag> ...]",
        .summary = "End delivered jobs as done.",
        .details = "A tag is the first number of a JOB frame. If its job was cancelled, moved or "
                   "replaced meanwhile, ACK only frees the prefetch slot. Here and in NACK, TOUCH and "
                   "RELEASE, a receipt can stand for a tag, on any connection.",
        .replies = {{"OK", "The jobs have ended."}, LEASES_ENDED},
        .examples = {"ACK 1", "ACK 2 3 4"},
    },
    [VERB_NACK] = {
        NAME("NACK"), .scope = SCOPE_CONNECTION, .right = RIGHT_CONSUME, .shape = SHAPE_TAG_WHEN,
        .route = ROUTE_TAGS,
        .options = TAKES(REASON),
        .usage = "NACK <tag> [<when> or dead] [reason=\"...\"]",
        .summary = "Fail a delivery, to be tried again later.",
        .details = "With no time, the backoff decides. With dead, or with no attempt left, "
                   "the job is kept as dead.",
        .replies = {{"OK", "The attempt has counted."}, {"NOT_FOUND", "The lease had ended."}},
        .examples = {"NACK 1", "NACK 1 5m", "NACK 1 dead reason=\"no such user\""},
    },
    [VERB_TOUCH] = {
        NAME("TOUCH"), .scope = SCOPE_CONNECTION, .right = RIGHT_CONSUME, .shape = SHAPE_TAGS,
        .access = ACCESS_READS, .route = ROUTE_TAGS, .result = RESULT_TAGS,
        .usage = "TOUCH <tag> [<tag> ...]",
        .summary = "Start the leases of delivered jobs again.",
        .replies = {{"OK", "Each has a whole lease from now."}, LEASES_ENDED},
        .examples = {"TOUCH 1"},
    },
    [VERB_RELEASE] = {
        NAME("RELEASE"), .scope = SCOPE_CONNECTION, .right = RIGHT_CONSUME, .shape = SHAPE_TAGS,
        .route = ROUTE_TAGS, .result = RESULT_TAGS,
        .options = TAKES(DELAY),
        .usage = "RELEASE <tag> [<tag> ...] [delay=DURATION]",
        .summary = "Give delivered jobs back, at no cost in attempts.",
        .replies = {{"OK", "They are ready again, or will be."}, LEASES_ENDED},
        .examples = {"RELEASE 1", "RELEASE 2 3 delay=10m"},
    },
    [VERB_QUEUE] = {
        NAME("QUEUE"), .scope = SCOPE_QUEUE, .right = RIGHT_ADMIN, .shape = SHAPE_QUEUE,
        .access = ACCESS_WRITES_WITH_OPTIONS, .result = RESULT_DOCUMENT,
        .options = SETTING_OPTIONS, .clears = SETTING_OPTIONS,
        .usage = "QUEUE <queue> [setting=value ...]",
        .summary = "Show or change a queue's settings.",
        .details = "Settings are stored like jobs. An empty value restores the default, which is "
                   "none unless one is named.",
        .replies = {{"OK {settings}", "All of them as they now are, and paused."}},
        .examples = {"QUEUE mail", "QUEUE mail attempts=5 rate=100/s", "QUEUE mail rate="},
    },
    [VERB_PAUSE] = {
        NAME("PAUSE"), .scope = SCOPE_QUEUE, .right = RIGHT_ADMIN, .shape = SHAPE_QUEUE,
        .usage = "PAUSE <queue>",
        .summary = "Stop a queue's deliveries.",
        .replies = {{"OK", "Jobs still come in and fall due; none goes out."}},
        .examples = {"PAUSE mail"},
    },
    [VERB_RESUME] = {
        NAME("RESUME"), .scope = SCOPE_QUEUE, .right = RIGHT_ADMIN, .shape = SHAPE_QUEUE,
        .usage = "RESUME <queue>",
        .summary = "Let a paused queue deliver again.",
        .replies = {{"OK", "The queue is not paused."}},
        .examples = {"RESUME mail"},
    },
    [VERB_REVIVE] = {
        NAME("REVIVE"), .scope = SCOPE_QUEUE, .right = RIGHT_ADMIN, .shape = SHAPE_QUEUE_MAYBE_ID,
        .result = RESULT_COUNT,
        .options = TAKES(ID) | TAKES(GROUP) | TAKES(PREFIX) | TAKES(DRY_RUN), .spans_queues = true,
        .usage = "REVIVE <queue> [<id>] [option=value ...]",
        .summary = "Make dead jobs ready, with fresh attempts.",
        .details = "Without an id it takes all the queue's dead jobs, or those that match, at one "
                   "instant.",
        .replies = {{"OK <count>", "So many jobs were revived."}, SHARD_AWAY},
        .examples = {"REVIVE mail", "REVIVE orders A17", "REVIVE orders prefix=test-"},
    },
    [VERB_PURGE] = {
        NAME("PURGE"), .scope = SCOPE_QUEUE, .right = RIGHT_ADMIN, .shape = SHAPE_QUEUE,
        .result = RESULT_COUNT,
        .options = TAKES(GROUP) | TAKES(STATE) | TAKES(PREFIX) | TAKES(DRY_RUN),
        .spans_queues = true, .right_for_group = RIGHT_PUT,
        .usage = "PURGE <queue> [option=value ...]",
        .summary = "Remove all of a queue's jobs, or those that match.",
        .details = "It takes effect at one instant: a job put after it is never touched. An empty "
                   "prefix is refused, so that an unset variable cannot clear a queue. With group=, the put "
                   "right will do, and the queue may end in *; each queue then has its own instant.",
        .replies = {{"OK <count>", "So many jobs were removed."}, SHARD_AWAY},
        .examples = {"PURGE mail state=dead", "PURGE orders prefix=test-", "PURGE * group=user42"},
    },
    [VERB_DUMP] = {
        NAME("DUMP"), .scope = SCOPE_QUEUE, .right = RIGHT_ADMIN, .shape = SHAPE_QUEUE,
        .access = ACCESS_READS, .result = RESULT_DOCUMENT,
        .options = PAGE_OPTIONS,
        .usage = "DUMP <queue> [option=value ...]",
        .summary = "Show all that RESTORE needs to copy a queue.",
        .details = "As LIST, but jobs have their payloads, whole URLs, late and clock. A page also "
                   "ends at about 1 MiB.",
        .replies = {{"OK {\"settings\":{...},\"jobs\":[...],\"next\":CURSOR}",
                     "On the last page, next is null."}},
        .examples = {"DUMP orders limit=1000"},
    },
    [VERB_RESTORE] = {
        NAME("RESTORE"), .scope = SCOPE_QUEUE, .right = RIGHT_ADMIN, .shape = SHAPE_JOB,
        .result = RESULT_JOB_TIME,
        .options = JOB_OPTIONS | TAKES(STATE) | TAKES(TRIED) | TAKES(REASON) | TAKES(RETRY_AT) |
                   TAKES(ENDED_AT) | TAKES(LATE) | TAKES(CLOCK) | TAKES(START) | TAKES(FIRED) |
                   TAKES(FAILED_FIRINGS) | TAKES(HEADERS_HELD),
        .usage = "RESTORE <queue> id=ID [option=value ...] <when> [payload]",
        .summary = "Store a job as DUMP showed it.",
        .details = "<when> is exactly the firing's due time. Nothing is ever overwritten.",
        .replies = {
            {"OK <id> <due>", "The job is on disk."},
            {"EXISTS <id> <due>", "The id is taken, even if by a dead job. Nothing changed."},
            ENDED_JOB_EXISTS,
        },
        .examples = {"RESTORE orders id=A17 state=dead tried=25 2027-01-01T09:00:00Z hello"},
    },
    [VERB_CLUSTER] = {
        NAME("CLUSTER"), .scope = SCOPE_DAEMON, .right = RIGHT_READ, .shape = SHAPE_NOTHING,
        .access = ACCESS_READS, .route = ROUTE_NODE, .result = RESULT_DOCUMENT,
        .usage = "CLUSTER",
        .summary = "Show the nodes and shards of a cluster.",
        .replies = {{"OK {\"nodes\":[...],\"shards\":[...]}", "Both are empty on a daemon that runs alone."}},
        .examples = {"CLUSTER"},
    },
    [VERB_ADVANCE] = {
        NAME("ADVANCE"), .scope = SCOPE_DAEMON, .right = RIGHT_ADMIN, .shape = SHAPE_WHEN,
        .result = RESULT_DOCUMENT,
        .usage = "ADVANCE <when>",
        .summary = "Move a test clock on, by a delay or to a time.",
        .details = "Only a daemon that was started with --test-clock takes it.",
        .replies = {{"OK {\"now\":TIME,\"now_ms\":N}",
                     "The new time. All that fell due on the way is ready."}},
        .examples = {"ADVANCE 30d", "ADVANCE 2099-03-01T09:00Z"},
    },
    [VERB_AUTH] = {
        NAME("AUTH"), .scope = SCOPE_CONNECTION, .shape = SHAPE_TOKEN,
        .access = ACCESS_READS, .needs_connection = true, .route = ROUTE_SESSION,
        .usage = "AUTH <token>",
        .summary = "Show a token, where the daemon needs one.",
        .replies = {{"OK", "The connection has the token's rights."}},
        .examples = {"AUTH dq_3f9c0a7e51b84d26a1c7e0b95d42f863"},
    },
    [VERB_PING] = {
        NAME("PING"), .scope = SCOPE_CONNECTION, .shape = SHAPE_NOTHING,
        .access = ACCESS_READS, .route = ROUTE_SESSION,
        .usage = "PING",
        .summary = "See that the daemon answers.",
        .replies = {{"OK", "It does."}},
        .examples = {"PING"},
    },
    [VERB_HELP] = {
        NAME("HELP"), .scope = SCOPE_CONNECTION, .shape = SHAPE_TOPIC,
        .access = ACCESS_READS, .route = ROUTE_SESSION, .result = RESULT_HELP,
        .usage = "HELP [<command> or times]",
        .summary = "List the commands, or explain one.",
        .replies = {{"OK", "It comes after lines that start with # and a space."}},
        .examples = {"HELP PUT", "HELP times"},
    },
    [VERB_QUIT] = {
        NAME("QUIT"), .scope = SCOPE_CONNECTION, .shape = SHAPE_NOTHING,
        .access = ACCESS_READS, .needs_connection = true, .route = ROUTE_SESSION,
        .usage = "QUIT",
        .summary = "Close the connection.",
        .replies = {{"OK", "It follows all earlier replies, and is the last."}},
        .examples = {"QUIT"},
    },
};
/* clang-format on */
