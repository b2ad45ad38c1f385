#pragma once

#include "protocol/limits.h"

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

/* How long a test waits for something that must happen. Only a failure waits it out. */
#define PATIENCE_US (20 * US_PER_S)

int64_t steady_now_us(void);
int64_t wall_now_us(void);

/* poll, until a deadline on the steady clock. False when the deadline came first. */
bool poll_until(struct pollfd *watched, size_t count, int64_t deadline_us);

/* For when the passing of time is itself the event, as when a job falls due during an outage. */
void pass_time_until(int64_t steady_us);
