#pragma once

#include "daemon/calendar/calendar.h"
#include "daemon/engine/state.h"

/* NULL for a job that does not repeat. Release with free. */
struct repeat *repeat_create(struct engine *engine, const struct job_options *options);

/* The first scheduled time after both now and `due`; NEVER if there is none. */
struct instant repeat_next(const struct engine *engine, const struct repeat *repeat,
                           struct instant due);
