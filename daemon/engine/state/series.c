#include "daemon/engine/state/series.h"

#include <xxhash.h>

int64_t jitter_of(const struct record *job)
{
    uint64_t whole_ms = job->job.options ? (uint64_t)(job->job.options->jitter_us / US_PER_MS) : 0;
    if (!whole_ms)
        return 0;
    uint64_t hash = XXH3_64bits_withSeed(job->job.id.data, job->job.id.size,
                                         XXH3_64bits(job->queue.data, job->queue.size));
    return (int64_t)(hash % whole_ms) * US_PER_MS;
}

static bool read_cron(struct state *state, const struct job_options *options, struct series *series,
                      struct error *err)
{
    return cron_parse(options->cron, &series->cron, err) &&
           (!options->zone.size || zones_find(state->zones, options->zone, &series->zone, err));
}

struct series series_of(struct state *state, const struct record *job)
{
    const struct job_options *options = job->job.options;
    struct series series = {options->start,
                            options->every_us,
                            jitter_of(job),
                            options->until_us,
                            (uint32_t)options->firings_max,
                            .missed = (enum missed)options->missed};
    if (series.every_us)
        return series;
    /* Format 1 stored no start. An expression's times are on the wall clock. */
    struct instant due = status_due(&job->status);
    if (series.start.clock != WALL_CLOCK)
        series.start = (struct instant){due.clock == WALL_CLOCK ? due.us : 0, WALL_CLOCK};
    struct error err;
    series.is_broken = !read_cron(state, options, &series, &err);
    if (series.is_broken)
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

static int64_t slot_after(const struct series *series, int64_t after)
{
    if (series->is_broken)
        return NEVER;
    if (!series->every_us)
        return cron_next(&series->cron, series->zone, later(after, series->start.us - 1));
    if (after < series->start.us)
        return series->start.us;
    return after + series->every_us - (after - series->start.us) % series->every_us;
}

static int64_t time_after(const struct series *series, int64_t after)
{
    int64_t slot = slot_after(series, after - series->jitter_us);
    return slot == NEVER ? NEVER : slot + series->jitter_us;
}

struct instant series_after(const struct state *state, const struct series *series,
                            struct instant time)
{
    return (struct instant){time_after(series, as_on(state, series->start.clock, time).us),
                            series->start.clock};
}

/* The latest time that a firing can have. */
static int64_t end_of(const struct state *state, const struct series *series)
{
    struct instant until = {series->until_us + series->jitter_us, WALL_CLOCK};
    return series->until_us ? as_on(state, series->start.clock, until).us : NEVER - 1;
}

/* The firings after `after` and up to `end`. For a cron expression it stops at `most`. */
static int64_t count_times(const struct series *series, int64_t after, int64_t end, int64_t most)
{
    int64_t time = time_after(series, after), count = 0;
    if (series->every_us)
        return time > end ? 0 : (end - time) / series->every_us + 1;
    for (; time <= end && ++count < most; time = time_after(series, time))
        continue;
    return count;
}

/* A time from `after` on, which the last MISSED_FIRINGS_MAX firings up to `end` come after. */
static int64_t catch_up_after(const struct series *series, int64_t after, int64_t end)
{
    if (series->every_us)
        return later(after, end - MISSED_FIRINGS_MAX * series->every_us);
    /* An expression can only be walked forward, so halve the span. */
    for (int64_t early = after, late = end, time = after; early < late;
         time = early + (late - early) / 2) {
        int64_t count = count_times(series, time, end, MISSED_FIRINGS_MAX + 1);
        if (count == MISSED_FIRINGS_MAX || (count < MISSED_FIRINGS_MAX && time == after))
            return time;
        *(count > MISSED_FIRINGS_MAX ? &early : &late) = time;
    }
    return after;
}

struct instant series_next(const struct state *state, const struct series *series,
                           struct instant due, bool was_skipped)
{
    enum clock_kind clock = series->start.clock;
    int64_t after = state->now[clock] - (was_skipped ? MISSED_AFTER_US : 0);
    if (series->missed == MISSED_ALL)
        after = catch_up_after(series, as_on(state, clock, due).us,
                               earlier(after, end_of(state, series)));
    else if (due.clock == clock) /* the wall clock may have gone back since it was due */
        after = later(due.us, after);
    return (struct instant){time_after(series, after), clock};
}

bool series_includes(const struct state *state, const struct series *series, struct instant time,
                     uint32_t fired)
{
    return (!series->firings_max || fired < series->firings_max) && time.us != NEVER &&
           as_on(state, series->start.clock, time).us <= end_of(state, series);
}

uint64_t series_count_between(struct state *state, const struct series *series, struct instant due,
                              struct instant next)
{
    int64_t count =
        count_times(series, as_on(state, next.clock, due).us,
                    earlier(next.us - 1, end_of(state, series)), CRON_TIMES_COUNTED_MAX);
    budget_spend(&state->budget, series->every_us ? 0 : (size_t)count);
    return (uint64_t)count;
}
