#include "daemon/engine/state/series.h"

struct series {
    struct instant start; /* its first time, which is on its clock */
    int64_t every_us;     /* 0 for a cron expression */
    bool is_broken;
    struct cron cron;
    const struct zone *zone;
};

static bool read_cron(struct state *state, const struct job_options *options, struct series *series,
                      struct error *err)
{
    return cron_parse(options->cron, &series->cron, err) &&
           (!options->zone.size || zones_find(state->zones, options->zone, &series->zone, err));
}

struct series *series_create(struct state *state, const struct job_options *options,
                             struct instant due)
{
    if (!options->every_us && !options->cron.size)
        return NULL;
    struct series *series = memory_zeroed(&state->store.memory, sizeof *series);
    series->start = options->start;
    series->every_us = options->every_us;
    if (series->every_us)
        return series;
    /* Format 1 stored no start. An expression's times are on the wall clock. */
    if (series->start.clock != WALL_CLOCK)
        series->start = (struct instant){due.clock == WALL_CLOCK ? due.us : 0, WALL_CLOCK};
    struct error err;
    series->is_broken = !read_cron(state, options, series, &err);
    if (series->is_broken)
        state->setup.log(LOG_LEVEL_ERROR, "a stored series cannot go on: %s", err.message);
    return series;
}

bool series_matches(struct state *state, const struct series *series,
                    const struct job_options *options)
{
    if (series->every_us || !options->cron.size)
        return series->every_us && series->every_us == options->every_us;
    struct series other = {0};
    struct error err;
    return !series->is_broken && read_cron(state, options, &other, &err) &&
           cron_equal(&other.cron, &series->cron) && other.zone == series->zone;
}

/* The first scheduled time after this one, on the series' clock. */
static int64_t time_after(const struct series *series, int64_t after)
{
    if (!series->every_us)
        return cron_next(&series->cron, series->zone, later(after, series->start.us - 1));
    if (after < series->start.us)
        return series->start.us;
    return after + series->every_us - (after - series->start.us) % series->every_us;
}

struct instant series_next(const struct state *state, const struct series *series,
                           struct instant due)
{
    enum clock_kind clock = series->start.clock;
    /* The wall clock may have gone back since the firing was due. */
    int64_t after = due.clock == clock ? later(due.us, state->now[clock]) : state->now[clock];
    return (struct instant){series->is_broken ? NEVER : time_after(series, after), clock};
}

uint64_t series_count_between(struct state *state, const struct series *series, struct instant due,
                              struct instant next)
{
    int64_t time =
        time_after(series, next.clock == WALL_CLOCK ? as_wall(state, due) : as_steady(state, due));
    if (series->every_us)
        return (uint64_t)(later(0, next.us - time) / series->every_us);
    uint64_t count = 0;
    for (; time < next.us && count < CRON_TIMES_COUNTED_MAX;
         count++, budget_spend(&state->budget, 1))
        time = time_after(series, time);
    return count;
}
