/* An expression that is accepted fires, in every zone, and never at or before the time asked
 * about. In UTC a walk over the calendar finds the same firing. The first five bytes choose the
 * zone and the time. */

#include "daemon/calendar/calendar.h"
#include "protocol/dates.h"
#include "tests/fuzz/targets.h"

#include <time.h>

static const struct zone *zone_numbered(uint64_t number)
{
    static const char *const names[] = {"America/New_York", "Australia/Lord_Howe",
                                        "Pacific/Apia",     "Africa/Casablanca",
                                        "America/Havana",   "Europe/Dublin"};
    static struct zones *zones;
    if (!zones)
        zones = zones_create();
    const struct zone *zone;
    struct error err;
    must(zones_find(zones, text_of(names[number % (sizeof names / sizeof *names)]), &zone, &err));
    return zone;
}

static int64_t walk_to_firing(const struct cron *cron, time_t after)
{
    for (time_t at = after + 1;;) {
        struct tm parts;
        gmtime_r(&at, &parts);
        uint64_t days = cron_days_of_month(cron, (parts.tm_wday + 36 - parts.tm_mday) % 7,
                                           month_length(parts.tm_year + 1900, parts.tm_mon + 1));
        if (!(cron->months >> (parts.tm_mon + 1) & 1) || !(days >> parts.tm_mday & 1))
            at += 86400 - at % 86400;
        else if (!(cron->hours >> parts.tm_hour & 1))
            at += 3600 - at % 3600;
        else if (!(cron->minutes >> parts.tm_min & 1))
            at += 60 - at % 60;
        else if (!(cron->seconds >> parts.tm_sec & 1))
            at++;
        else
            return at * US_PER_S;
    }
}

int fuzz_cron(const uint8_t *data, size_t size)
{
    struct text text = {(const char *)data, size};
    const struct zone *zone = zone_numbered(input_number(&text, 1));
    time_t after = (time_t)input_number(&text, 4);
    struct cron cron;
    struct error err = {0};
    if (!cron_parse(text, &cron, &err)) {
        must(err.message[0]);
        return 0;
    }
    int64_t after_us = after * US_PER_S;
    must(cron_next(&cron, NULL, after_us) == walk_to_firing(&cron, after));
    int64_t next_us = cron_next(&cron, zone, after_us);
    must(next_us > after_us && next_us != INT64_MAX);
    must(cron_next(&cron, zone, next_us - 1) == next_us);
    must(cron_next(&cron, zone, next_us) > next_us);
    return 0;
}
