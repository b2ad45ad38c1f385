#pragma once

#include <stdint.h>

enum {
    QUEUE_NAME_BYTES_MAX = 200,
    JOB_ID_BYTES_MAX = 255,
    LINE_BYTES_MAX = 8 * 1024, /* of a command, not counting its payload */
    PAYLOAD_BYTES_DEFAULT = 1024 * 1024,
    PAYLOAD_BYTES_MAX = 4 * 1024 * 1024, /* the most that max-payload can be set to */
    URL_BYTES_MAX = 2048,
    ENDPOINT_NAME_BYTES_MAX = 32,
    MEDIA_TYPE_BYTES_MAX = 200,
    CRON_BYTES_MAX = 512,
    ZONE_BYTES_MAX = 64,
    REASON_BYTES_MAX = 1024, /* a longer reason is cut, not refused */
    ERROR_BYTES_MAX = 512,   /* of an ERR's message, with its terminator */
    CURSOR_BYTES_MAX = 1024,
    ATTEMPTS_DEFAULT = 25,
    ATTEMPTS_MAX = 1000000,
    RATE_COUNT_MAX = 1000000000,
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
#define SPAN_US_DEFAULT (3600 * US_PER_S)
#define LEASE_US_DEFAULT (30 * US_PER_S)
