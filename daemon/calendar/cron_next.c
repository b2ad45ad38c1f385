/* When a cron expression next matches: first on a clock that never changes, then in a zone. */

#include "daemon/calendar/span.h"
#include "protocol/dates.h"

#include <time.h>

/* The longest wait is for a 29 February on one given weekday: 40 years, across 2100. */
enum { SEARCH_MONTHS_MAX = 41 * 12 };

#define NEVER INT64_MAX

/* The lowest set bit at or above `from`, or -1. */
static int bit_from(uint64_t bits, int from)
{
    bits = bits >> from << from;
    return bits ? __builtin_ctzll(bits) : -1;
}

/* The first matching minute of a day at or after `from`, or -1. */
static int minute_from(const struct cron *cron, int from)
{
    int hour = bit_from(cron->hours, from / 60);
    if (hour == from / 60) {
        int minute = bit_from(cron->minutes, from % 60);
        if (minute >= 0)
            return hour * 60 + minute;
        hour = bit_from(cron->hours, hour + 1);
    }
    return hour < 0 ? -1 : hour * 60 + bit_from(cron->minutes, 0);
}

/* The same for a second. */
static int second_from(const struct cron *cron, int from)
{
    int second = bit_from(cron->seconds, from % 60);
    int minute = minute_from(cron, from / 60 + (second < 0));
    if (minute < 0)
        return -1;
    return minute * 60 + (minute == from / 60 ? second : bit_from(cron->seconds, 0));
}

/* The nearest of Monday to Friday, within the month. */
static int workday_near(int day, int first_weekday, int length)
{
    enum { SUNDAY = 0, SATURDAY = 6 };
    int weekday = (first_weekday + day - 1) % 7;
    if (weekday == SATURDAY)
        return day == 1 ? 3 : day - 1;
    if (weekday == SUNDAY)
        return day == length ? day - 2 : day + 1;
    return day;
}

uint64_t cron_days_of_month(const struct cron *cron, int first_weekday, int length)
{
    uint64_t by_day = cron->days, by_weekday = 0;
    for (uint32_t rest = cron->last_days; rest && __builtin_ctz(rest) < length; rest &= rest - 1)
        by_day |= UINT64_C(1) << (length - __builtin_ctz(rest));
    for (uint32_t rest = cron->workdays; rest && __builtin_ctz(rest) <= length; rest &= rest - 1)
        by_day |= UINT64_C(1) << workday_near(rest & 1 ? length : __builtin_ctz(rest),
                                              first_weekday, length);
    for (int week = 0; week <= CRON_LAST_WEEK; week++) {
        int days_before = week == CRON_LAST_WEEK ? length - 7 : week * 7;
        uint64_t weekdays = cron->weekdays >> week * 7 & 0x7f;
        uint64_t days = (weekdays | weekdays << 7) >> (first_weekday + days_before) % 7 & 0x7f;
        by_weekday |= days << (days_before + 1);
    }
    uint64_t days = cron->either_day ? by_day | by_weekday : by_day & by_weekday;
    return days & ((UINT64_C(2) << length) - 1);
}

/* The first matching day at or after `from_day`, both counted from 1970. */
static int64_t day_from(const struct cron *cron, int64_t from_day)
{
    struct tm date;
    gmtime_r(&(time_t){from_day * DAY_S}, &date);
    int year = date.tm_year + 1900, month = date.tm_mon + 1, from = date.tm_mday;
    int64_t first_day = from_day - (from - 1);

    for (int searched = 0; searched < SEARCH_MONTHS_MAX; searched++) {
        int length = month_length(year, month);
        if (cron->months >> month & 1) {
            int day = bit_from(cron_days_of_month(cron, weekday_of(first_day), length), from);
            if (day >= 0)
                return first_day + day - 1;
        }
        first_day += length;
        from = 1;
        if (++month > 12) {
            month = 1;
            year++;
        }
    }
    return NEVER;
}

/* The first matching local time at or after `from_s`. */
static int64_t local_from(const struct cron *cron, int64_t from_s)
{
    int64_t today = divide_down(from_s, DAY_S);
    int second = second_from(cron, (int)(from_s - today * DAY_S));
    int64_t day = day_from(cron, second < 0 ? today + 1 : today);
    if (day == NEVER)
        return NEVER;
    return day * DAY_S + (day == today ? second : second_from(cron, 0));
}

/* Fires whenever the clock shows a match: never in a gap, and in both passes of a repeat. */
static int64_t firing_by_clock(const struct cron *cron, const struct zone *zone, int64_t from_s)
{
    for (;;) {
        struct span span = zone_span(zone, from_s);
        int64_t local_s = local_from(cron, from_s + span.offset_s);
        if (local_s == NEVER)
            return NEVER;
        int64_t firing_s = local_s - span.offset_s;
        if (firing_s < span.end_s)
            return firing_s;

        /* Unless the clocks may soon go back behind `from_s`, nothing matches before `local_s`. */
        int64_t near_s = firing_s - OFFSET_S_MAX;
        bool may_leap = span.end_s - from_s > OFFSET_S_MAX && near_s > span.end_s;
        from_s = may_leap ? near_s : span.end_s;
    }
}

/* Fires once for each matching local time, at the instant that zone_resolve gives it. */
static int64_t firing_at_fixed_time(const struct cron *cron, const struct zone *zone,
                                    int64_t from_s)
{
    /* The offset of the second before, so that a gap which ends at `from_s` is still ahead. */
    int64_t local_s = from_s + zone_span(zone, from_s - 1).offset_s;
    while ((local_s = local_from(cron, local_s)) != NEVER) {
        int64_t firing_s = zone_resolve(zone, local_s * US_PER_S) / US_PER_S;
        if (firing_s >= from_s)
            return firing_s;
        /* This is the second pass of a repeat: go on from where the first one ended. */
        struct span first_pass = zone_span(zone, firing_s);
        local_s = first_pass.end_s + first_pass.offset_s;
    }
    return NEVER;
}

int64_t cron_next(const struct cron *cron, const struct zone *zone, int64_t after_us)
{
    int64_t from_s = divide_down(after_us, US_PER_S) + 1;
    if (from_s >= CALENDAR_END_S)
        return NEVER;
    if (from_s < -CALENDAR_END_S)
        from_s = -CALENDAR_END_S;
    int64_t firing_s = cron->follows_clock ? firing_by_clock(cron, zone, from_s)
                                           : firing_at_fixed_time(cron, zone, from_s);
    return firing_s == NEVER ? NEVER : firing_s * US_PER_S;
}
