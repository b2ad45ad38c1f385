#include "daemon/cluster/members/clock.h"

#include <glib.h>

enum {
    /* Two machines' clocks are taken to drift apart by at most one part in this many. */
    DRIFT_PARTS = 2000,
    STEP_US_MIN = 10 * 1000,
    /* If steady time goes back by less than this, readings stand still until it catches up. */
    NEW_ERA_US_MIN = 100 * 1000,
};

struct bounds {
    int64_t low, high;
};

static struct bounds expected(const struct cluster_clock *clock, int64_t uptime_us)
{
    int64_t drift = MAX(0, uptime_us - clock->last.asked_us) / DRIFT_PARTS + 1;
    return (struct bounds){clock->low_us - drift, clock->high_us + drift};
}

static struct bounds measured(const struct clock_sample *sample)
{
    int64_t steady = sample->wall_us - sample->steps_us;
    return (struct bounds){steady - sample->answered_us - 1, steady - sample->asked_us + 1};
}

int64_t clock_find_step(const struct cluster_clock *clock, const struct clock_sample *sample,
                        int64_t lease_us)
{
    const struct clock_sample *last = &clock->last;
    if (!last->server || sample->steps_us != last->steps_us ||
        (sample->server == last->server && sample->answered_us - last->asked_us > lease_us))
        return 0;
    struct bounds before = expected(clock, sample->answered_us);
    struct bounds now = measured(sample);
    bool has_stepped = now.low > before.high + STEP_US_MIN || now.high < before.low - STEP_US_MIN;
    /* Take the largest step that fits the samples: an error then makes jobs late, never early. */
    return has_stepped ? now.high - before.low : 0;
}

void clock_adopt(struct cluster_clock *clock, const struct clock_sample *sample)
{
    struct bounds before = expected(clock, sample->answered_us);
    struct bounds now = measured(sample);
    if (clock->last.server && now.high < before.low - NEW_ERA_US_MIN)
        clock->era++;
    if (clock->last.server && sample->steps_us == clock->last.steps_us && now.low <= before.high &&
        before.low <= now.high)
        now = (struct bounds){MAX(now.low, before.low), MIN(now.high, before.high)};
    clock->last = *sample;
    clock->low_us = now.low;
    clock->high_us = now.high;
}

struct reading clock_read(const struct cluster_clock *clock, int64_t uptime_us,
                          struct reading previous)
{
    struct bounds bounds = expected(clock, uptime_us);
    int64_t earliest = MAX(uptime_us + bounds.low, previous.uptime_us);
    int64_t latest = MAX(uptime_us + bounds.high, previous.uptime_us + previous.doubt_us);
    return (struct reading){.uptime_us = earliest,
                            .wall_us = earliest + clock->last.steps_us,
                            .doubt_us = latest - earliest};
}

int64_t clock_uptime_at(const struct cluster_clock *clock, int64_t steady_us)
{
    return steady_us - expected(clock, steady_us - clock->low_us).low + 1;
}
