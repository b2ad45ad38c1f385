#pragma once

/* The connections that have yet to show a token. They get little time, and less when they are many.
 */

#include "daemon/core/list.h"

#include <event2/event.h>
#include <event2/event_struct.h>

/* Zeroed, it is not among them. */
struct stranger {
    struct list in_all;
    int64_t came_at_us;
};

struct strangers {
    struct list all; /* oldest first */
    size_t count, count_max;
    struct event look;
    void (*dismiss)(struct stranger *stranger); /* removes it */
};

void strangers_init(struct strangers *strangers, struct event_base *base, size_t count_max,
                    void (*dismiss)(struct stranger *stranger));
void strangers_deinit(struct strangers *strangers);

/* False when no more should be let in for now. */
bool strangers_add(struct strangers *strangers, struct stranger *stranger);
/* Does nothing to one that is not among them. */
void strangers_remove(struct strangers *strangers, struct stranger *stranger);

static inline bool is_stranger(const struct stranger *stranger)
{
    return list_is_linked(&stranger->in_all);
}
