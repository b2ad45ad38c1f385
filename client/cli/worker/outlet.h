#pragma once

#include "protocol/buffer.h"

#include <poll.h>

/* Output for stdout or stderr that waits its turn, so that a slow reader cannot keep leases from
 * being renewed. Its owner bounds what it adds. */
struct outlet {
    int fd;
    struct buffer waiting;
    int error; /* of a write that failed, with which `waiting` was dropped */
};

struct pollfd outlet_watch(const struct outlet *outlet);

/* Write as much as goes without waiting. */
void outlet_write(struct outlet *outlet);
