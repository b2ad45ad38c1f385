#pragma once

#include "protocol/reply.h"

#include <time.h>

enum { WHEN_TEXT_MAX = 128 };

/* Whether two words are one time that was typed without quotes, as "2027-03-01" and "09:00". */
bool is_day_and_clock(const char *first, const char *second);

/* Turn a time as people type it into one of the protocol's, by the zone in TZ. A clock time alone
 * is the next one after `now`. `keep_local` leaves the offset out, for the server to apply tz=.
 * What is not a local time is passed on for the server to judge. */
bool local_time_translate(const char *typed, time_t now, bool keep_local, char when[WHEN_TEXT_MAX],
                          struct refusal *refusal);
