#pragma once

#include "protocol/amounts.h"
#include "protocol/reply.h"

/* Recognises the usual mistakes in a time, and says what was likely meant. */

/* Keeps them out of the parser of PUT, which inlines all that it calls. */
#define RARELY_CALLED __attribute__((cold, noinline))

/* A number that is a Unix time between 2001 and 2122 in some unit. No two units overlap. */
struct unix_guess {
    int64_t us, unit_us;
    char text[48]; /* as the protocol takes it: "@1803862800000ms" */
};
RARELY_CALLED bool unix_time_guess(struct amount number, struct unix_guess *guess);

/* A delay of 51 to 98 years, given as one number of seconds or less, is the Unix time of a day
 * between 2020 and 2068. Longer ones are how people write "never". */
static inline bool may_be_unix_time(int64_t delay_us)
{
    return delay_us >= 1600000000 * US_PER_S && delay_us < 3100000000 * US_PER_S;
}

/* Refuse a number that lacks a unit, offering those that bring it between `min_us` and `max_us`. */
RARELY_CALLED bool refuse_bare_number(struct error *err, struct text text, struct amount number,
                                      int64_t min_us, int64_t max_us);

/* "H:MM" or "H:MM:SS.F", as a length of time. */
bool clock_reading_parse(struct text text, int64_t *us);

/* Refuse such a reading where it cannot be, or need not be, a time of day. */
bool clock_reading_check(struct text text, struct error *err);

/* Improve the error of a <when>, where it is a Unix time or a date in the wrong form. Always false.
 */
RARELY_CALLED bool advise_on_when(struct error *err, struct text text);

/* The same, where a time has spaces but no quotes, as in 2027-03-01 17:30Z. `rest` starts with it.
 */
RARELY_CALLED bool advise_on_unquoted_when(struct error *err, struct text rest);
