#pragma once

#include "daemon/core/job.h"

/* What is counted since the daemon started, for each queue and for all of them. */
#define COUNTERS(X)                                                                                \
    X(PUT, "put", "Jobs put.")                                                                     \
    X(DELIVERED, "delivered", "Deliveries started.")                                               \
    X(ACKED, "acked", "Deliveries ended by an ACK or a 2xx answer.")                               \
    X(RETRIED, "retried", "Failed deliveries that were set to be tried again.")                    \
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
