#pragma once

#include "daemon/calendar/calendar.h"

enum { SECOND, MINUTE, HOUR, DAY, MONTH, WEEKDAY, FIELD_COUNT };

#define CRON_FIELDS "[second] minute hour day month weekday, as in cron=\"30 9 * * mon-fri\""

/* Cut an expression into its fields. Five of them get 0 as their second. */
bool cron_split(struct text expression, struct text words[FIELD_COUNT], bool *has_seconds,
                struct error *err);

/* Refuse six well-formed fields that other schedulers read in different ways. `weekdays` is how the
 * last was read, as in struct cron. */
bool cron_check_six_fields(const struct text words[FIELD_COUNT], uint64_t weekdays,
                           struct error *err);
