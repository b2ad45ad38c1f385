#pragma once

#include "client/load/dialect.h"

/* Receives a plan's jobs over its connections, and keeps track of which have come. */
struct load_receipts {
    const struct load_plan *plan;
    struct load_probe *probe; /* if set, takes the lateness of each job */
    struct load_maker maker;
    struct load_consumer *consumers;
    uint8_t *seen; /* a bit for each job */
    uint64_t claimed, received;
    int64_t arrived_us; /* of the bytes being read */
};

/* Set plan and probe first. Call load_receipts_deinit, after the driver's, in any case. */
bool load_receipts_start(struct load_receipts *receipts, struct load_driver *driver);
void load_receipts_deinit(struct load_receipts *receipts);

/* Whether `count` jobs have come, and the server has confirmed every acknowledgement. */
bool load_receipts_complete(const struct load_receipts *receipts, uint64_t count);
