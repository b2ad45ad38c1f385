#pragma once

/* Lets the loop's own thread run a task that may wait for the disk. If it takes long, a standby
 * thread turns the loop meanwhile. Only one thread is ever in the loop. With a quick disk, PUTs one
 * at a time are a sixth faster this way than when each sync is handed to a thread and back. */

#include "daemon/service/service.h"

#include <event2/event.h>

struct standby;

/* `turn_loop` does one turn, and waits for events. NULL, with errno set, on failure. */
struct standby *standby_create(struct event_base *base, void (*turn_loop)(void *context),
                               void *context);
void standby_destroy(struct standby *standby);

/* From the loop's thread, outside any callback. */
void standby_run_task(struct standby *standby, const struct blocking_task *task);
