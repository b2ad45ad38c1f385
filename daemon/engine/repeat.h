#pragma once

#include "daemon/calendar/calendar.h"
#include "daemon/engine/state.h"

/* NULL for a job that does not repeat. It starts at `due`, unless the options say when. Release
 * with free. */
struct repeat *repeat_create(struct engine *engine, const struct job_options *options,
                             struct instant due);

/* Whether the options give the same times, wherever they start. */
bool repeat_matches(struct engine *engine, const struct repeat *repeat,
                    const struct job_options *options);

/* The first scheduled time after both now and `due`; NEVER if there is none. */
struct instant repeat_next(const struct engine *engine, const struct repeat *repeat,
                           struct instant due);

/* The scheduled times after `due` and before `next`. Of a cron expression, at most
 * CRON_TIMES_COUNTED_MAX. */
enum { CRON_TIMES_COUNTED_MAX = 1000 };
uint64_t repeat_count_between(struct engine *engine, const struct repeat *repeat,
                              struct instant due, struct instant next);
