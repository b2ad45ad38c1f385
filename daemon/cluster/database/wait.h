#pragma once

/* A node that starts before its database waits for it. */

#include "daemon/cluster/database/database.h"

#include <event2/event.h>

/* Zero the rest. */
struct database_wait {
    struct event_base *base;
    char logged[ERROR_BYTES_MAX];
};

/* After a step of the start has failed with `err`: log the cause, run the loop for a moment,
 * and return true to try again. False if that cannot help, or if the loop was told to break. */
bool database_wait(struct database_wait *wait, const struct database_target *target,
                   struct error *err);
