#pragma once

/* Mixed load on the scene's daemon, with a check of every delivery. Tasks go to a subscriber, to a
 * URL and to an endpoint that takes one at a time; some fail once, and some are cancelled. None may
 * be early, out of order, garbled, or delivered after a plain OK to its CANCEL. */

#include "tests/daemon/scene.h"

#define TASK_PREFIX "task-"
enum { TASK_DIGITS = 8 };

/* Start the receiver and the scene. `arguments` are further ones for the daemon, or NULL. */
void traffic_begin(const char *const *arguments);

/* Send this many commands, then take what comes for `wait_us`. */
void traffic_step(int commands, int64_t wait_us);

/* Replace one of a few far jobs, which leaves work for compaction. */
void traffic_churn(size_t payload_size);

/* kill -9, and start again. */
void traffic_crash(void);

struct traffic_totals {
    long accepted, deliveries, webhooks, cancelled_in_time, ordered, cut_off;
};

/* Wait for every task, require that none was lost, and end the scene. */
struct traffic_totals traffic_end(void);
