#pragma once

/* The queues that a command is for, in the order of their names: the one that it names or, with a
 * prefix and a group, those that may have jobs of that group. */

#include "daemon/engine/state/state.h"
#include "protocol/request.h"

struct queue_range {
    bool is_listed;      /* else every queue with the prefix is tried */
    struct buffer names; /* each with a NUL after it */
};

void queue_range_init(struct state *state, const struct request *request,
                      struct queue_range *range);
void queue_range_deinit(struct queue_range *range);
/* The first whose name sorts after this one, which must never go back. NULL if there is none. */
struct queue *queue_range_next(struct state *state, const struct request *request,
                               struct queue_range *range, struct text after);
