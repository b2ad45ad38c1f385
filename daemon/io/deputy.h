#pragma once

/* Lets the loop's own thread run an errand that may wait for the disk. If it takes long, a second
 * thread turns the loop meanwhile, so nothing is late. A lone sync is a quarter faster this way
 * than when it is handed to a thread and back. Only one thread is ever in the loop. */

#include "daemon/service/service.h"

#include <event2/event.h>

struct deputy;

/* `turn_loop` does one turn, and waits for events. NULL, with errno set, on failure. */
struct deputy *deputy_create(struct event_base *base, void (*turn_loop)(void *context),
                             void *context);
void deputy_destroy(struct deputy *deputy);

/* From the loop's thread, outside any callback. */
void deputy_cover(struct deputy *deputy, const struct loop_errand *errand);
