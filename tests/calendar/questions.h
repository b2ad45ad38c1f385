#pragma once

#include "daemon/calendar/calendar.h"
#include "tests/support/dice.h"

#include <time.h>

/* "When does this expression next fire?" Times are Unix seconds. */
struct question {
    char expression[200];
    const char *zone;
    int64_t after_s;
};

/* Make `zone` the one that glibc's localtime_r and local_offset use. */
void local_zone_set(const char *zone);
int64_t local_offset(int64_t unix_s);

/* The first change of the local zone's offset in (from_s, to_s], or 0. */
int64_t local_change(int64_t from_s, int64_t to_s);

/* Each has what the one before it has. */
enum syntax { SYNTAX_VIXIE, SYNTAX_CRON_PARSER, SYNTAX_ALL };

/* A random question about the local zone, within a year of `from_s`. Most start near a change of
 * the clocks, where the zone has one, and name the hours around it. */
struct question question_make(struct dice *dice, const char *zone, int64_t from_s,
                              enum syntax syntax);

/* Our answer, or -1 if the expression can never fire. `cron` is left parsed. */
int64_t question_answer(const struct question *question, struct zones *zones, struct cron *cron);

const struct zone *zone_named(struct zones *zones, const char *name);
