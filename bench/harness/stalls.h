#pragma once

/* How long the machine keeps even an idle thread of real-time priority from waking, as a virtual
 * machine's host does. No server can be less late than that. */

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct stall_watch {
    GThread *thread;
    atomic_bool is_over;
    int64_t worst_us;
};

void stall_watch_start(struct stall_watch *watch);
/* The worst since the start. */
int64_t stall_watch_finish(struct stall_watch *watch);
