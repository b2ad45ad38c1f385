#pragma once

#include "protocol/limits.h"
#include "protocol/text.h"

enum verb {
    VERB_PUT,
    VERB_CANCEL,
    VERB_MOVE,
    VERB_UPDATE,
    VERB_GET,
    VERB_LIST,
    VERB_HISTORY,
    VERB_QUEUES,
    VERB_STATS,
    VERB_TIMELINE,
    VERB_TRENDS,
    VERB_ENDPOINTS,
    VERB_SUB,
    VERB_UNSUB,
    VERB_TAKE,
    VERB_ACK,
    VERB_NACK,
    VERB_TOUCH,
    VERB_RELEASE,
    VERB_QUEUE,
    VERB_PAUSE,
    VERB_RESUME,
    VERB_REVIVE,
    VERB_PURGE,
    VERB_DUMP,
    VERB_RESTORE,
    VERB_CLUSTER,
    VERB_ADVANCE,
    VERB_AUTH,
    VERB_PING,
    VERB_HELP,
    VERB_QUIT,
    VERB_COUNT
};

/* The comment on each names the field of union value that holds it. */
enum option_name {
    OPTION_ID,                /* stored in request.id */
    OPTION_IF_EXISTS,         /* number: enum if_exists */
    OPTION_SERIAL,            /* text: see serial.h */
    OPTION_BYTES,             /* number */
    OPTION_PAYLOAD,           /* text; also stored in request.payload */
    OPTION_GROUP,             /* text */
    OPTION_URL,               /* text */
    OPTION_ENDPOINT,          /* text */
    OPTION_TYPE,              /* text */
    OPTION_METHOD,            /* number: enum method */
    OPTION_HEADER,            /* text: all that were given, as in headers.h */
    OPTION_ATTEMPTS,          /* number */
    OPTION_EXPIRES,           /* number: microseconds, as for all durations */
    OPTION_EVERY,             /* number */
    OPTION_CRON,              /* text */
    OPTION_TZ,                /* text */
    OPTION_JITTER,            /* number */
    OPTION_UNTIL,             /* when */
    OPTION_AMOUNT,            /* number: this is count= */
    OPTION_MISSED,            /* number: enum missed */
    OPTION_STATE,             /* number: enum job_state */
    OPTION_PREFIX,            /* text */
    OPTION_EVENT,             /* number: enum event_kind */
    OPTION_FROM,              /* when */
    OPTION_TO,                /* when */
    OPTION_PAYLOADS,          /* number: 1 for "yes" */
    OPTION_DRY_RUN,           /* number: 1 for "yes" */
    OPTION_LIMIT,             /* number */
    OPTION_AFTER,             /* text */
    OPTION_PREFETCH,          /* number */
    OPTION_LEASE,             /* number */
    OPTION_WAIT,              /* number */
    OPTION_ACK,               /* number: enum ack_mode */
    OPTION_META,              /* number: 1 for "yes" */
    OPTION_DELAY,             /* number */
    OPTION_REASON,            /* text */
    OPTION_BACKOFF,           /* text: durations, with commas between */
    OPTION_MAX_BACKOFF,       /* number */
    OPTION_RATE,              /* rate */
    OPTION_CONCURRENCY,       /* number */
    OPTION_GROUP_CONCURRENCY, /* number */
    OPTION_GROUP_RATE,        /* rate */
    OPTION_PRIORITY,          /* number */
    OPTION_RETAIN,            /* number */
    OPTION_RESTART_GRACE,     /* number */
    OPTION_ON_DEAD,           /* text */
    OPTION_TRIED,             /* number: attempts already made */
    OPTION_RETRY_AT,          /* number: Unix microseconds */
    OPTION_ENDED_AT,          /* number: Unix microseconds */
    OPTION_LATE,              /* number: 1 for "yes" (a delivery may have started), 0 for "no" */
    OPTION_CLOCK,             /* number: enum clock_kind */
    OPTION_START,             /* number: Unix microseconds */
    OPTION_FIRED,             /* number */
    OPTION_FAILED_FIRINGS,    /* number */
    OPTION_SPAN,              /* number */
    OPTION_BUCKETS,           /* number */
    OPTION_DRAINED,           /* number: 1 for "yes" */
    OPTION_SORT,              /* number: enum measure */
    OPTION_HAVING,            /* number: enum measure */
    OPTION_CONTAINS,          /* text */
    OPTION_HEADERS_HELD,      /* number: 1 for "yes" */
    OPTION_COUNT              /* add before this, as nodes send each other these numbers */
};

#define OPTION_BIT(option) (UINT64_C(1) << (option))

enum if_exists { IF_EXISTS_KEEP, IF_EXISTS_REPLACE, IF_EXISTS_LATER, IF_EXISTS_UPDATE };
enum ack_mode { ACK_MANUAL, ACK_AUTO };

/* What QUEUES sorts and filters by. */
enum measure {
    MEASURE_WAITING, /* these four are in the order of the states */
    MEASURE_READY,
    MEASURE_LEASED,
    MEASURE_DEAD,
    MEASURE_OLDEST,
    MEASURE_GROWTH,
    MEASURE_TROUBLE,
};

/* These numbers are stored in the journal. */
enum missed { MISSED_ONCE, MISSED_ALL, MISSED_SKIP };
enum method { METHOD_POST, METHOD_PUT, METHOD_PATCH, METHOD_DELETE, METHOD_GET };

/* A delay counts on the steady clock, and an absolute time on the wall clock. These numbers, and
 * those of the states, are stored in the journal. */
enum clock_kind { STEADY_CLOCK, WALL_CLOCK, CLOCK_COUNT };

enum job_state {
    STATE_WAITING,
    STATE_READY,
    STATE_LEASED,
    STATE_DEAD,
    /* The rest have ended, and are remembered only under `retain`. */
    STATE_DONE,
    STATE_CANCELLED,
    STATE_EXPIRED,
    STATE_PURGED,
    STATE_COUNT
};

/* What history tells of. These numbers are stored. */
enum event_kind {
    EVENT_DONE,
    EVENT_FAILED,
    EVENT_DEAD,
    EVENT_EXPIRED,
    EVENT_CANCELLED,
    EVENT_PURGED,
    EVENT_REPLACED,
    EVENT_MOVED,
    EVENT_REVIVED,
    EVENT_SKIPPED,
    EVENT_KIND_COUNT
};

struct when {
    enum when_kind {
        WHEN_ABSENT,
        WHEN_DELAY,       /* us from now */
        WHEN_INSTANT,     /* us of Unix time */
        WHEN_LOCAL,       /* us of Unix time, were the zone UTC */
        WHEN_TIME_OF_DAY, /* us after a midnight: the next time that the clocks show it */
        WHEN_FROM_TODAY,  /* us on the clocks after today's midnight */
        WHEN_DEAD,        /* NACK's "dead" */
    } kind;
    int64_t us;
};

static inline bool when_needs_zone(struct when when)
{
    return when.kind >= WHEN_LOCAL && when.kind <= WHEN_FROM_TODAY;
}

struct rate {
    int64_t count;
    int64_t per_us;
};

union value {
    int64_t number;
    struct text text;
    struct rate rate;
    struct when when;
};

/* One well-formed command. Its texts point into the bytes that it was read from. */
struct request {
    enum verb verb;
    struct text queue; /* without the `*` of a prefix; empty when not given */
    bool queue_is_prefix;
    struct text id; /* empty when not given */
    struct when when;
    struct text payload;
    struct text words; /* the tags of ACK, NACK, TOUCH and RELEASE, HELP's topic or AUTH's token */
    /* Of its sender's token, once that has been checked. */
    uint32_t rights;
    struct text token_prefix;
    uint64_t given;                    /* a bit for each option on the line */
    uint64_t cleared;                  /* those that had an empty value, to clear a field */
    union value options[OPTION_COUNT]; /* set only where given and not cleared */
};

/* With nothing given. Field by field: clearing the options too would cost more than parsing an ACK.
 */
static inline void request_init(struct request *request, enum verb verb)
{
    request->verb = verb;
    request->queue = request->id = request->payload = request->words = TEXT("");
    request->token_prefix = TEXT("");
    request->rights = 0;
    request->queue_is_prefix = false;
    request->when = (struct when){WHEN_ABSENT, 0};
    request->given = request->cleared = 0;
}

static inline bool request_has(const struct request *request, enum option_name option)
{
    return request->given >> option & 1;
}

/* Where it has a value. */
static inline uint64_t request_options_set(const struct request *request)
{
    return request->given & ~request->cleared;
}

static inline struct when request_when(const struct request *request, enum option_name option)
{
    return request_options_set(request) >> option & 1 ? request->options[option].when
                                                      : (struct when){WHEN_ABSENT, 0};
}

static inline int64_t request_number(const struct request *request, enum option_name option,
                                     int64_t otherwise)
{
    return request_options_set(request) >> option & 1 ? request->options[option].number : otherwise;
}

static inline struct text request_text(const struct request *request, enum option_name option)
{
    return request_options_set(request) >> option & 1 ? request->options[option].text : TEXT("");
}

/* The queue as it was written, with the `*` of a prefix. It is also a C string. */
enum { PATTERN_BYTES_MAX = QUEUE_NAME_BYTES_MAX + sizeof "*" };
static inline struct text request_pattern(const struct request *request,
                                          char room[PATTERN_BYTES_MAX])
{
    *text_put(text_put(room, request->queue), (struct text){"*", request->queue_is_prefix}) = '\0';
    return (struct text){room, request->queue.size + request->queue_is_prefix};
}

/* A receipt is an `r`, a code that only an engine reads, a full stop, and the name of its queue. */
enum { RECEIPT_CODE_BYTES = 56, RECEIPT_BYTES_MAX = RECEIPT_CODE_BYTES + 2 + QUEUE_NAME_BYTES_MAX };

/* Empty for a word that is no receipt. */
static inline struct text receipt_queue(struct text word)
{
    bool is_receipt = word.size > RECEIPT_CODE_BYTES + 2 && word.size <= RECEIPT_BYTES_MAX &&
                      word.data[0] == 'r' && word.data[RECEIPT_CODE_BYTES + 1] == '.';
    return is_receipt ? text_after(word, RECEIPT_CODE_BYTES + 2) : TEXT("");
}

/* A word that names a lease: a tag, or else a receipt. */
struct lease_name {
    struct text word;
    uint64_t tag;
    bool is_receipt;
};

/* Take the next off the front of a request's `words`. False when none is left. */
bool lease_name_take(struct text *words, struct lease_name *name);
