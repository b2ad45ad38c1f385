#include "daemon/core/trend.h"

#include <sys/param.h>

#define SHORTEST_US (2 * US_PER_S)

static const struct {
    int64_t step_us, count;
} shapes[TREND_RINGS] = {{SHORTEST_US, 150}, {30 * US_PER_S, 120}, {600 * US_PER_S, 144}};

void trend_init(struct trend *trend, const struct tally *tally, int64_t now)
{
    memset(trend, 0, sizeof *trend);
    trend->since_us = now;
    trend->closes_at = now - now % SHORTEST_US + SHORTEST_US;
    for (int ring = 0; ring < TREND_RINGS; ring++)
        trend->rings[ring].last = now / shapes[ring].step_us - 1;
    trend_update(trend, tally, now);
    memcpy(trend->opened, trend->latest, sizeof trend->opened);
}

/* Go on to the step that holds this time. In those on the way, nothing has changed. */
static struct trend_step *extend_ring(struct trend *trend, int number, int64_t time)
{
    struct trend_ring *ring = &trend->rings[number];
    int64_t last = time / shapes[number].step_us;
    if (last > ring->last)
        memset(ring->lateness, 0, sizeof ring->lateness);
    struct trend_step idle = {0};
    for (enum trend_figure figure = TREND_WAITING; figure < TREND_P50; figure++)
        idle.values[figure] = trend->latest[figure];
    for (int64_t step = MAX(ring->last, last - TREND_STEPS_MAX) + 1; step <= last; step++)
        ring->steps[step % TREND_STEPS_MAX] = idle;
    ring->last = last;
    return &ring->steps[last % TREND_STEPS_MAX];
}

static void add_open_step(struct trend *trend, int number)
{
    uint32_t *values = extend_ring(trend, number, trend->closes_at - 1)->values;
    for (enum trend_figure figure = 0; figure < TREND_P50; figure++)
        values[figure] = figure < TREND_WAITING
                             ? values[figure] + (trend->latest[figure] - trend->opened[figure])
                             : MAX(values[figure], trend->latest[figure]);
    uint32_t *lateness = trend->rings[number].lateness;
    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        lateness[bucket] += trend->lateness[bucket];
    values[TREND_P50] = (uint32_t)(histogram_rank(lateness, HISTOGRAM_BUCKETS, 500) + 1);
    values[TREND_P99] = (uint32_t)(histogram_rank(lateness, HISTOGRAM_BUCKETS, 990) + 1);
}

void trend_reach(struct trend *trend, int64_t now)
{
    if (now < trend->closes_at)
        return;
    int64_t opens_at = now - now % SHORTEST_US;
    for (int ring = 0; ring < TREND_RINGS; ring++) {
        add_open_step(trend, ring);
        extend_ring(trend, ring, opens_at - 1);
    }
    memcpy(trend->opened, trend->latest, sizeof trend->opened);
    memset(trend->lateness, 0, sizeof trend->lateness);
    trend->closes_at = opens_at + SHORTEST_US;
}

static int64_t shown(const struct trend_step *step, enum trend_figure figure)
{
    uint32_t value = step->values[figure];
    return figure < TREND_P50 ? value : value ? histogram_bucket_top((int)value - 1) : STAT_NULL;
}

void trend_read(struct trend *trend, int64_t now, int64_t span_us, struct trends *out)
{
    int ring = 0;
    while (ring < TREND_RINGS - 1 && span_us > shapes[ring].step_us * shapes[ring].count)
        ring++;
    int64_t step_us = shapes[ring].step_us, to_us = now - now % SHORTEST_US;
    int64_t count = MIN((span_us + step_us - 1) / step_us, shapes[ring].count);
    int64_t first = (to_us - 1) / step_us - count + 1, since_us = trend ? trend->since_us : now;
    *out = (struct trends){first * step_us / US_PER_MS, step_us / US_PER_MS, to_us / US_PER_MS,
                           since_us / US_PER_MS, .step_count = count};
    if (trend)
        trend_reach(trend, now);
    for (int64_t step = first; step < first + count; step++) {
        bool is_known = trend && MIN((step + 1) * step_us, to_us) > since_us;
        for (enum trend_figure figure = 0; figure < TREND_FIGURE_COUNT; figure++)
            out->values[figure][step - first] =
                is_known ? shown(&trend->rings[ring].steps[step % TREND_STEPS_MAX], figure)
                         : STAT_NULL;
    }
}
