#pragma once

/* The figures of STATS: one row says what each is called, how it merges, and which metric it is. */

#include "protocol/buffer.h"

/* X(constant, name, help): totals since the daemon started, for each queue and for all of them. */
#define COUNTERS(X)                                                                                \
    X(PUT, "put", "Jobs put.")                                                                     \
    X(DELIVERED, "delivered", "Deliveries started.")                                               \
    X(ACKED, "acked", "Deliveries ended by an ACK or a 2xx answer.")                               \
    X(RETRIED, "retried", "Failed deliveries that were set to be tried again.")                    \
    X(DIED, "died", "Jobs that have become dead.")                                                 \
    X(FAILED_FIRINGS, "failed_firings", "Firings of a series that failed for good, or expired.")   \
    X(SKIPPED_FIRINGS, "skipped_firings", "Times of a series that passed with no firing.")         \
    X(CANCELLED, "cancelled", "Jobs cancelled.")                                                   \
    X(EXPIRED, "expired", "Firings dropped by expiry.")                                            \
    X(PURGED, "purged", "Jobs purged.")

#define COUNTER_CONSTANT(constant, name, help) COUNTER_##constant,
enum counter { COUNTERS(COUNTER_CONSTANT) COUNTER_COUNT };

enum stat_name {
    STAT_WAITING, /* these four are in the order of the states */
    STAT_READY,
    STAT_LEASED,
    STAT_DEAD,
    STAT_RETAINED,
    STAT_SUBSCRIBERS,
    STAT_COUNTERS,
    STAT_NEXT_DUE_MS = STAT_COUNTERS + COUNTER_COUNT,
    STAT_OLDEST_READY_AGE_MS,
    STAT_LATENESS_P50_US,
    STAT_LATENESS_P99_US,
    STAT_LATENESS_P999_US,
    STAT_LATENESS_MAX_US,
    STAT_PAUSED, /* only of a queue */
    STAT_QUEUES, /* from here on, only of the daemon */
    STAT_CONNECTIONS,
    STAT_JOURNAL_BYTES,
    STAT_LIVE_BYTES,
    STAT_HISTORY_BYTES,
    STAT_NOTICES_OWED,
    STAT_DISK_FULL,
    STAT_MEMORY_BYTES,
    STAT_FAILED_READS,
    STAT_SYNCS,
    STAT_SYNC_P50_US,
    STAT_SYNC_P99_US,
    STAT_UPTIME_S,
    STAT_COUNT
};

#define STAT_NULL INT64_MAX

struct stats {
    int64_t is_of_queue;
    int64_t values[STAT_COUNT];
};

struct stat_spec {
    const char *name;
    /* Of quantiles, the worst shard's is an upper bound for the whole. A flag is true or false. */
    enum { MERGE_SUM, MERGE_MIN, MERGE_MAX, MERGE_FLAG } merge;
    const char *metric; /* after delayq_ or delayq_queue_; a counter's ends in _total */
    const char *label;  /* may be NULL */
    double divisor;     /* gives Prometheus's base unit */
    const char *help;   /* NULL on a row that goes on with the metric of the row before */
};
extern const struct stat_spec stat_specs[STAT_COUNT];

static inline bool stats_have(const struct stats *stats, enum stat_name name)
{
    return name < STAT_PAUSED || (name == STAT_PAUSED) == (stats->is_of_queue != 0);
}

/* Whether it only ever rises, until a restart. */
bool stat_is_counter(enum stat_name name);

void stats_merge(struct stats *total, const struct stats *part);
