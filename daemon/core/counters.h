#pragma once

#include "daemon/core/job.h"

/* What is counted since the daemon started, for each queue and for all of them. */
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

struct tally {
    uint32_t jobs[STATE_COUNT];
    uint64_t counters[COUNTER_COUNT];
    struct histogram *lateness; /* NULL until the first delivery */
};
