#include "client/cli/output/human.h"

#include "protocol/times.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MINUTE_S = 60, HOUR_S = 3600, DAY_S = 86400 };

__attribute__((format(printf, 1, 2))) static struct phrase phrase_of(const char *format, ...)
{
    struct phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.string, sizeof phrase.string, format, arguments);
    va_end(arguments);
    return phrase;
}

int64_t unix_now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * US_PER_S + now.tv_nsec / 1000;
}

struct phrase human_count(int64_t count)
{
    if (count < 1000)
        return phrase_of("%" PRId64, count);
    return phrase_of("%s,%03" PRId64, human_count(count / 1000).string, count % 1000);
}

struct phrase human_amount(int64_t count, const char *noun)
{
    return phrase_of("%s %s%s", human_count(count).string, noun, count == 1 ? "" : "s");
}

struct phrase human_bytes(int64_t bytes)
{
    if (bytes < 1024)
        return phrase_of("%" PRId64 " B", bytes);
    const char *unit = "KMGTPE";
    double size = (double)bytes / 1024;
    for (; size >= 1024; unit++)
        size /= 1024;
    return phrase_of("%.1f %ciB", size, *unit);
}

static struct phrase two_units(int64_t count, int64_t per_large, char large, char small)
{
    if (count % per_large == 0)
        return phrase_of("%" PRId64 "%c", count / per_large, large);
    return phrase_of("%" PRId64 "%c %" PRId64 "%c", count / per_large, large, count % per_large,
                     small);
}

struct phrase human_duration(int64_t us)
{
    int64_t seconds = (us + US_PER_S / 2) / US_PER_S;
    if (us < US_PER_MS)
        return phrase_of("%" PRId64 "us", us);
    if (us < US_PER_S - US_PER_MS)
        return phrase_of("%.3gms", (double)us / 1e3);
    if (seconds < MINUTE_S)
        return phrase_of("%.2gs", (double)us / 1e6);
    if (seconds < 10 * MINUTE_S)
        return two_units(seconds, 60, 'm', 's');
    if (seconds < HOUR_S)
        return phrase_of("%" PRId64 "m", seconds / MINUTE_S);
    if (seconds < DAY_S)
        return two_units(seconds / MINUTE_S, 60, 'h', 'm');
    return two_units(seconds / HOUR_S, 24, 'd', 'h');
}

struct phrase human_distance(int64_t unix_us)
{
    int64_t ahead_us = unix_us - unix_now_us();
    if (ahead_us <= 0 && ahead_us > -US_PER_S)
        return phrase_of("now");
    struct phrase distance = human_duration(llabs(ahead_us));
    return ahead_us > 0 ? phrase_of("in %s", distance.string)
                        : phrase_of("%s ago", distance.string);
}

struct phrase human_instant(int64_t unix_us)
{
    struct tm local;
    char date[40], offset[8];
    tzset();
    localtime_r(&(time_t){unix_us / US_PER_S}, &local);
    strftime(date, sizeof date, "%a %F %T", &local);
    strftime(offset, sizeof offset, "%z", &local);
    return phrase_of("%s %.3s:%s (%s)", date, offset, offset + 3, human_distance(unix_us).string);
}

struct phrase exact_instant(int64_t unix_us)
{
    struct phrase phrase;
    instant_format(phrase.string, unix_us);
    return phrase;
}
