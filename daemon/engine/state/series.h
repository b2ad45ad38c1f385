#pragma once

/* When a job that repeats fires. A *slot* is a time of its schedule, and jitter is added to that.
 */

#include "daemon/calendar/calendar.h"
#include "daemon/engine/state/state.h"

struct series {
    struct instant start; /* no slot is before this; on the series' clock */
    int64_t every_us;     /* 0 for a cron expression */
    int64_t jitter_us;    /* the job's part of its jitter= */
    int64_t until_us;     /* on the wall clock; 0 for none */
    uint32_t firings_max; /* 0 for no limit */
    enum missed missed : 8;
    bool is_broken;
    struct cron cron;
    const struct zone *zone;
};

static inline bool options_repeat(const struct job_options *options)
{
    return options && (options->every_us || options->cron.size);
}

/* Of any job's record: the part of its jitter= that is its own, the same on every daemon. */
int64_t jitter_of(const struct record *job);

/* Of a record whose options repeat. */
struct series series_of(struct state *state, const struct record *job);
/* Whether the options give the same slots, wherever they start. */
bool series_matches(struct state *state, const struct series *series,
                    const struct job_options *options);

/* These give NEVER if the schedule has no such time. They do not mind where the series ends. */
struct instant series_after(const struct state *state, const struct series *series,
                            struct instant time);
/* The firing to follow the one at `due`, if that were over now. */
struct instant series_next(const struct state *state, const struct series *series,
                           struct instant due, bool was_skipped);
/* Whether a firing at this time, after so many others, comes before the series' end. */
bool series_includes(const struct state *state, const struct series *series, struct instant time,
                     uint32_t fired);

/* The firings after `due` and before `next`. Of a cron expression, at most CRON_TIMES_COUNTED_MAX.
 */
enum { CRON_TIMES_COUNTED_MAX = 1000 };
uint64_t series_count_between(struct state *state, const struct series *series, struct instant due,
                              struct instant next);
