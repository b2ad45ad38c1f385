#pragma once

#include "daemon/calendar/calendar.h"

enum {
    DAY_S = 86400,
    /* No offset from UTC, and no change of one, is larger. */
    OFFSET_S_MAX = 26 * 3600,
};

/* The end of the year 2999, where GLib stops applying a zone's rules. */
#define CALENDAR_END_S INT64_C(32503680000)

/* A stretch of time in which a zone's clocks do not change. */
struct span {
    int64_t offset_s; /* local time less UTC */
    int64_t end_s;    /* the first Unix second of the next span; INT64_MAX for the last */
};

struct span zone_span(const struct zone *zone, int64_t unix_s);

/* Division that rounds down, also before 1970. */
static inline int64_t divide_down(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}
