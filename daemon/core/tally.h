#pragma once

/* What is counted, for a queue and for all of them. */

#include "protocol/request.h"
#include "protocol/stats.h"

struct tally {
    uint32_t jobs[STATE_COUNT];
    uint64_t counters[COUNTER_COUNT];
    struct histogram *lateness; /* NULL until the first delivery */
    struct trend *trend;        /* may be NULL */
};

/* The last minute or two of any queue, which is enough to judge it by. Times are steady. */
struct recent {
    int64_t minute_ends_at, acked_at;
    struct recent_counts {
        uint32_t ready, events, acked, retried;
    } latest, this_minute, last_minute; /* the last two are from when those began */
};

#define RECENT_MINUTE_US (60 * US_PER_S)

/* As they were when the last whole minute began. */
static inline struct recent_counts recent_base(const struct recent *recent, int64_t now)
{
    return now < recent->minute_ends_at                      ? recent->last_minute
           : now < recent->minute_ends_at + RECENT_MINUTE_US ? recent->this_minute
                                                             : recent->latest;
}

/* After any change of the tally. */
static inline void recent_update(struct recent *recent, const struct tally *tally, int64_t now)
{
    if (now >= recent->minute_ends_at) {
        recent->last_minute = recent_base(recent, now);
        recent->this_minute = recent->latest;
        recent->minute_ends_at = now - now % RECENT_MINUTE_US + RECENT_MINUTE_US;
    }
    if (recent->latest.acked != (uint32_t)tally->counters[COUNTER_ACKED])
        recent->acked_at = now;
    const uint64_t *counters = tally->counters;
    recent->latest = (struct recent_counts){
        tally->jobs[STATE_READY], (uint32_t)(counters[COUNTER_PUT] + counters[COUNTER_DELIVERED]),
        (uint32_t)counters[COUNTER_ACKED], (uint32_t)counters[COUNTER_RETRIED]};
}

/* Puts and deliveries. */
static inline uint32_t recent_events(const struct recent *recent, int64_t now)
{
    return recent->latest.events - recent_base(recent, now).events;
}
