#pragma once

#include <stdint.h>

enum {
    QUEUE_NAME_BYTES_MAX = 200,
    JOB_ID_BYTES_MAX = 255,
    LINE_BYTES_MAX = 32 * 1024, /* of a command, not counting its payload */
    PAYLOAD_BYTES_DEFAULT = 1024 * 1024,
    PAYLOAD_BYTES_MAX = 4 * 1024 * 1024, /* the most that max-payload can be set to */
    URL_BYTES_MAX = 2048,
    ENDPOINT_NAME_BYTES_MAX = 32,
    MEDIA_TYPE_BYTES_MAX = 200,
    HEADERS_MAX = 32,
    HEADERS_BYTES_MAX = 4096, /* of all of a job's together */
    BACKOFF_BYTES_MAX = 256,
    CRON_BYTES_MAX = 512,
    ZONE_BYTES_MAX = 64,
    REASON_BYTES_MAX = 1024, /* a longer reason is cut, not refused */
    ERROR_BYTES_MAX = 512,   /* of an ERR's message, with its terminator */
    CURSOR_BYTES_MAX = 1024,
    ATTEMPTS_DEFAULT = 25,
    ATTEMPTS_MAX = 1000000,
    RATE_COUNT_MAX = 1000000000,
    CONCURRENCY_MAX = 1000000000,
    PRIORITY_MAX = 100,
    FIRINGS_MAX = 1000000000,
    MISSED_FIRINGS_MAX = 1000, /* that missed=all makes up for */
    TAGS_MAX = 4096,           /* in one command, whose records must share a batch */
    TAKEN_JOBS_MAX = 1000,
    PREFETCH_DEFAULT = 1,
    PREFETCH_MAX = 65536,
    BUCKETS_DEFAULT = 60,
    BUCKETS_MAX = 120,
    PAGE_SIZE_DEFAULT = 100,
    PAGE_SIZE_MAX = 10000,
};

#define US_PER_MS INT64_C(1000)
#define US_PER_S INT64_C(1000000)
/* How far ahead a time may be, and the longest duration: 100 years. */
#define DURATION_US_MAX (INT64_C(36525) * 86400 * US_PER_S)
/* The first and the last microsecond of the years 0000 to 9999, in Unix time. */
#define INSTANT_US_MIN (INT64_C(-62167219200) * US_PER_S)
#define INSTANT_US_MAX (INT64_C(253402300800) * US_PER_S - 1)

#define BACKOFF_US_DEFAULT US_PER_S
#define MAX_BACKOFF_US_DEFAULT (6 * 3600 * US_PER_S)
/* Under missed=skip, a firing is dropped if it has not started by then. */
#define MISSED_AFTER_US (60 * US_PER_S)
#define SPAN_US_DEFAULT (3600 * US_PER_S)
#define LEASE_US_DEFAULT (30 * US_PER_S)
#define WAIT_US_MAX (60 * US_PER_S)
