#pragma once

#include "daemon/calendar/calendar.h"
#include "daemon/engine/state/state.h"

/* NULL for a job that does not repeat. It starts at `due`, unless the options say when. Release
 * with free. */
struct series *series_create(struct state *state, const struct job_options *options,
                             struct instant due);

/* Whether the options give the same times, wherever they start. */
bool series_matches(struct state *state, const struct series *series,
                    const struct job_options *options);

/* The first scheduled time after both now and `due`; NEVER if there is none. */
struct instant series_next(const struct state *state, const struct series *series,
                           struct instant due);

/* The scheduled times after `due` and before `next`. Of a cron expression, at most
 * CRON_TIMES_COUNTED_MAX. */
enum { CRON_TIMES_COUNTED_MAX = 1000 };
uint64_t series_count_between(struct state *state, const struct series *series, struct instant due,
                              struct instant next);
