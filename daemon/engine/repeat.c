#include "daemon/engine/repeat.h"

struct repeat {
    struct instant start; /* its first time, which is on its clock */
    int64_t every_us;     /* 0 for a cron expression */
    bool is_broken;
    struct cron cron;
    const struct zone *zone;
};

static bool read_cron(struct engine *engine, const struct job_options *options,
                      struct repeat *repeat, struct refusal *refusal)
{
    return cron_parse(options->cron, &repeat->cron, refusal) &&
           (!options->zone.size ||
            zones_find(engine->zones, options->zone, &repeat->zone, refusal));
}

struct repeat *repeat_create(struct engine *engine, const struct job_options *options,
                             struct instant due)
{
    if (!options->every_us && !options->cron.size)
        return NULL;
    struct repeat *repeat = memory_zeroed(&engine->store.memory, sizeof *repeat);
    repeat->start = options->anchor;
    repeat->every_us = options->every_us;
    if (repeat->every_us)
        return repeat;
    /* Format 1 stored no start. An expression's times are on the wall clock. */
    if (repeat->start.clock != WALL_CLOCK)
        repeat->start = (struct instant){due.clock == WALL_CLOCK ? due.us : 0, WALL_CLOCK};
    struct refusal refusal;
    repeat->is_broken = !read_cron(engine, options, repeat, &refusal);
    if (repeat->is_broken)
        engine->setup.log(LOG_LEVEL_ERROR, "a stored series cannot go on: %s", refusal.message);
    return repeat;
}

bool repeat_matches(struct engine *engine, const struct repeat *repeat,
                    const struct job_options *options)
{
    if (repeat->every_us || !options->cron.size)
        return repeat->every_us && repeat->every_us == options->every_us;
    struct repeat other = {0};
    struct refusal refusal;
    return !repeat->is_broken && read_cron(engine, options, &other, &refusal) &&
           cron_equal(&other.cron, &repeat->cron) && other.zone == repeat->zone;
}

/* The first scheduled time after this one, on the series' clock. */
static int64_t time_after(const struct repeat *repeat, int64_t after)
{
    if (!repeat->every_us)
        return cron_next(&repeat->cron, repeat->zone, later(after, repeat->start.us - 1));
    if (after < repeat->start.us)
        return repeat->start.us;
    return after + repeat->every_us - (after - repeat->start.us) % repeat->every_us;
}

struct instant repeat_next(const struct engine *engine, const struct repeat *repeat,
                           struct instant due)
{
    enum clock_kind clock = repeat->start.clock;
    /* The wall clock may have gone back since the firing was due. */
    int64_t after = due.clock == clock ? later(due.us, engine->now[clock]) : engine->now[clock];
    return (struct instant){repeat->is_broken ? NEVER : time_after(repeat, after), clock};
}

uint64_t repeat_count_between(struct engine *engine, const struct repeat *repeat,
                              struct instant due, struct instant next)
{
    int64_t time = time_after(repeat, next.clock == WALL_CLOCK ? as_wall(engine, due)
                                                               : as_steady(engine, due));
    if (repeat->every_us)
        return (uint64_t)(later(0, next.us - time) / repeat->every_us);
    uint64_t count = 0;
    for (; time < next.us && count < CRON_TIMES_COUNTED_MAX; count++, engine->steps_left--)
        time = time_after(repeat, time);
    return count;
}
