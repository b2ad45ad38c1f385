#pragma once

/* A day of one tally's figures, in rings of longer and longer steps. It has no timer: a step is
 * closed by the first change or look that comes after it. Its clock must never go back. */

#include "daemon/core/histogram.h"
#include "daemon/core/tally.h"
#include "protocol/trends.h"

enum { TREND_RINGS = 3 };

struct trend_step {
    uint32_t values[TREND_FIGURE_COUNT]; /* a quantile is its bucket plus one, or 0 for none */
};

struct trend {
    int64_t since_us;
    int64_t closes_at;              /* the end of the open step, which is one of the shortest */
    uint32_t opened[TREND_WAITING]; /* the counters when that began */
    uint32_t latest[TREND_P50];     /* and the counters and states as they were last seen */
    uint32_t lateness[HISTOGRAM_BUCKETS];
    struct trend_ring {
        int64_t last; /* the number of its newest step, which may be only a part of one */
        uint32_t lateness[HISTOGRAM_BUCKETS];
        struct trend_step steps[TREND_STEPS_MAX];
    } rings[TREND_RINGS];
};

void trend_init(struct trend *trend, const struct tally *tally, int64_t now);

/* Close the steps that have ended. */
void trend_reach(struct trend *trend, int64_t now);

/* After any change of the tally. */
static inline void trend_update(struct trend *trend, const struct tally *tally, int64_t now)
{
    if (now >= trend->closes_at)
        trend_reach(trend, now);
#define SEE_COUNTER(constant, name)                                                                \
    trend->latest[TREND_##constant] = (uint32_t)tally->counters[COUNTER_##constant];
#define SEE_STATE(constant, name) trend->latest[TREND_##constant] = tally->jobs[STATE_##constant];
    TREND_COUNTERS(SEE_COUNTER)
    TREND_STATES(SEE_STATE)
}

static inline void trend_add_lateness(struct trend *trend, int64_t now, int64_t lateness_us)
{
    if (now >= trend->closes_at)
        trend_reach(trend, now);
    trend->lateness[histogram_bucket_of(lateness_us)]++;
}

/* The steps that have ended within a span. Without a trend, none of them is known. */
void trend_read(struct trend *trend, int64_t now, int64_t span_us, struct trends *out);
