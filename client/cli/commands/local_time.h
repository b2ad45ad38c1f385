#pragma once

#include "protocol/reply.h"

#include <time.h>

enum { WHEN_TEXT_MAX = 128 };

/* Whether `word` is the next part of a time that was typed without quotes, as "09:00" is after
 * "tomorrow", and "pm" after that. */
bool local_time_goes_on(const char *typed, const char *word);

/* Whether `word` may have been meant as part of the time, and cannot be read so. */
bool local_time_may_go_on(const char *typed, const char *word);

/* Turn a time as people type it into one of the protocol's, by the zone in TZ. A clock time alone
 * is the next one after `now`. `keep_local` leaves the offset out, for the server to apply tz=.
 * What is not a local time is passed on for the server to judge. */
bool local_time_translate(const char *typed, time_t now, bool keep_local, char when[WHEN_TEXT_MAX],
                          struct error *err);
