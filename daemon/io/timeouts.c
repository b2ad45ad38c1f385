#include "daemon/io/timeouts.h"

#include "protocol/limits.h"

#include <glib.h>

/* Closing a socket takes some tens of microseconds, so many are closed in groups. */
enum { EXPIRIES_PER_TURN_MAX = 8, PAUSE_US_MIN = 5 * 1000 };

bool timeouts_are_many(const struct timeouts *timeouts)
{
    return timeouts->many && timeouts->count > timeouts->many;
}

static int64_t length_now(const struct timeouts *timeouts)
{
    return timeouts_are_many(timeouts) ? timeouts->many_length_us : timeouts->length_us;
}

struct timeout *timeouts_oldest(const struct timeouts *timeouts, int64_t age_us)
{
    struct list *first = list_first(&timeouts->all);
    struct timeout *oldest = first ? OWNER(first, struct timeout, in_all) : NULL;
    return oldest && g_get_monotonic_time() - oldest->started_us >= age_us ? oldest : NULL;
}

/* The timer is left alone when a timeout stops, so it may fire with nothing to do. */
static void set_timer(struct timeouts *timeouts)
{
    const struct timeout *oldest = timeouts_oldest(timeouts, 0);
    if (!oldest)
        return;
    int64_t delay_us =
        MAX(oldest->started_us + length_now(timeouts) - g_get_monotonic_time(), PAUSE_US_MIN);
    evtimer_add(&timeouts->timer, (&(struct timeval){delay_us / US_PER_S, delay_us % US_PER_S}));
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct timeouts *timeouts = context;
    struct timeout *overdue = NULL;
    for (int count = 0; count < EXPIRIES_PER_TURN_MAX &&
                        (overdue = timeouts_oldest(timeouts, length_now(timeouts)));
         count++)
        timeouts->expire(overdue);
    set_timer(timeouts);
}

void timeouts_init(struct timeouts *timeouts, struct event_base *base,
                   void (*expire)(struct timeout *timeout))
{
    timeouts->expire = expire;
    evtimer_assign(&timeouts->timer, base, on_timer, timeouts);
}

void timeouts_deinit(struct timeouts *timeouts)
{
    event_del(&timeouts->timer);
}

void timeout_start(struct timeout *timeout, struct timeouts *timeouts)
{
    timeout_stop(timeout);
    timeout->owner = timeouts;
    timeout->started_us = g_get_monotonic_time();
    list_append(&timeouts->all, &timeout->in_all);
    timeouts->count++;
    if (timeouts_are_many(timeouts) || !evtimer_pending(&timeouts->timer, NULL))
        set_timer(timeouts);
}

void timeout_stop(struct timeout *timeout)
{
    if (timeout->owner)
        timeout->owner->count--;
    timeout->owner = NULL;
    list_remove(&timeout->in_all);
}
