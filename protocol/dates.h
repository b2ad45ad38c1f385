#pragma once

#include "protocol/reply.h"

/* Dates and times of day, as people and programs write them. */

/* Whether a text that starts with a digit is to be read as one of these, and not as a delay. */
bool date_may_start(struct text text);

/* `zone` gets the name of a zone that the text has in place of an offset, or else is empty. */
bool date_parse(struct text text, struct when *when, struct text *zone, struct error *err);

/* "am" or "p.m.", in any letter case. */
bool word_is_meridiem(struct text word);

/* "today" or "tomorrow". */
bool word_is_relative_day(struct text word);

/* The place of an English name, from January or Sunday as 0; or -1. Any start of a name will do,
 * from three letters on. */
int month_named(struct text word);
int weekday_named(struct text word);
extern const char *const weekday_names[];

/* January is 1. */
int month_length(int year, int month);

/* Of a day counted from 1970. Sunday is 0. */
static inline int weekday_of(int64_t day)
{
    const int thursday = 4; /* 1 January 1970 */
    return (int)((day % 7 + 7 + thursday) % 7);
}
