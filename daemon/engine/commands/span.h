#pragma once

/* The queues that a command is for, in the order of their names: the one that it names or, with a
 * prefix and a group, those that may have jobs of that group. */

#include "daemon/engine/state/state.h"
#include "protocol/request.h"

struct span {
    bool is_listed;      /* else every queue with the prefix is tried */
    struct buffer names; /* each with a NUL after it */
};

void span_init(struct state *state, const struct request *request, struct span *span);
void span_deinit(struct span *span);
/* The first whose name sorts after this one, which must never go back. NULL if there is none. */
struct queue *span_next(struct state *state, const struct request *request, struct span *span,
                        struct text after);
