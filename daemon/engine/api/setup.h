#pragma once

/* What an engine is made from. */

#include "daemon/engine/api/limiter.h"
#include "daemon/engine/api/observer.h"
#include "daemon/engine/api/transport.h"
#include "daemon/history/history.h"
#include "daemon/journal/storage.h"
#include "daemon/log/log.h"

#include <sys/param.h>

struct engine_setup {
    struct storage *storage;
    struct history_setup history;
    struct webhook_transport transport;
    struct limiter *limiter;
    const struct observer *observer; /* may be NULL */
    size_t payload_bytes_max;
    uint64_t memory_bytes_max;
    size_t other_engines_max; /* in this process */
    size_t trend_bytes_max;   /* for the trends of its queues */
    uint64_t machine_bytes;   /* past which the system ends the process; 0 if not known */
    bool logs_steps;          /* of each job, at debug level */
    bool has_test_clock;      /* which stands still but for ADVANCE */
    /* An eventfd that wakes the loop. With 0, time zones are read on the loop's own thread. */
    int notify_fd;
    uint64_t seed;
    uint8_t boot_id[BOOT_ID_BYTES];
    void (*log)(enum log_level level, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    uint64_t (*resident_bytes)(void);
};

/* What each of these may take beside the jobs: input, output, leases and drained queues. */
static inline size_t memory_share(uint64_t memory_bytes_max)
{
    enum { SHARES = 16, SHARE_BYTES_MAX = 256 * 1024 * 1024 };
    return MIN(memory_bytes_max / SHARES, SHARE_BYTES_MAX);
}

/* One engine's part of such a share. */
static inline size_t engine_memory_share(const struct engine_setup *setup)
{
    return memory_share(setup->memory_bytes_max) / (1 + setup->other_engines_max);
}
