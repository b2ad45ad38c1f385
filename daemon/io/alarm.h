#pragma once

#include <event2/event.h>
#include <stdbool.h>

/* Wakes the loop at an uptime, and when the wall clock steps. libevent's own timers are coarser,
 * or cost a system call for each turn. */
struct alarm {
    struct event *due, *step;
    int64_t set_for_us;
    /* How long the kernel mostly takes to wake us, and so how early it is asked to. */
    int64_t lead_us;
    int64_t goes_off_us;
    int64_t awake_for_us; /* the time that it last went off for */
};

/* False, with errno set, on failure. Deinit either way. */
bool alarm_init(struct alarm *alarm, struct event_base *base);
void alarm_deinit(struct alarm *alarm);

/* INT64_MAX for never. It may go off sooner. False if it has gone off for that time already, which
 * is now microseconds away: do not sleep. */
bool alarm_set(struct alarm *alarm, int64_t uptime_us);
