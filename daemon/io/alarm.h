#pragma once

#include <event2/event.h>
#include <stdbool.h>

/* Wakes the loop at an uptime, and when the wall clock steps. libevent's own timers are coarser,
 * or cost a system call for each turn. */
struct alarm {
    struct event *due, *step;
    int64_t set_for_us;
};

/* False, with errno set, on failure. Deinit either way. */
bool alarm_init(struct alarm *alarm, struct event_base *base);
void alarm_deinit(struct alarm *alarm);

/* INT64_MAX for never. It may go off sooner. */
void alarm_set(struct alarm *alarm, int64_t uptime_us);
