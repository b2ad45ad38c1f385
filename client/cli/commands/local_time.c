#include "client/cli/commands/local_time.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

enum { DAY_S = 86400 };

/* Set the date from the start of `typed`, and return the rest; NULL if it names no day. */
static const char *read_day(const char *typed, struct tm *time)
{
    if (strncasecmp(typed, "today", strlen("today")) == 0)
        return typed + strlen("today");
    if (strncasecmp(typed, "tomorrow", strlen("tomorrow")) == 0) {
        time->tm_mday++;
        timegm(time);
        return typed + strlen("tomorrow");
    }
    struct tm date = {0};
    const char *rest = strspn(typed, "0123456789") == 4 ? strptime(typed, "%Y-%m-%d", &date) : NULL;
    if (rest)
        *time = date;
    return rest;
}

static bool read_clock(const char *typed, struct tm *time)
{
    static const char *const forms[] = {"%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p", "%I %p"};
    const char *colon = strchr(typed, ':');
    if (colon && strspn(colon + 1, "0123456789") != 2)
        return false;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        struct tm clock = {0};
        const char *rest = strptime(typed, forms[i], &clock);
        if (rest && !*rest) {
            time->tm_hour = clock.tm_hour;
            time->tm_min = clock.tm_min;
            time->tm_sec = clock.tm_sec;
            return true;
        }
    }
    return false;
}

bool is_day_and_clock(const char *first, const char *second)
{
    struct tm unused = {0};
    const char *rest = read_day(first, &unused);
    return rest && !*rest && isdigit((unsigned char)*second);
}

static long offset_at(time_t instant)
{
    struct tm local;
    return localtime_r(&instant, &local) ? local.tm_gmtoff : 0;
}

/* The instants, earlier first, at which clocks show `shown`: none in a gap, two in a repeat. */
static size_t instants_of(time_t shown, time_t found[2])
{
    long offsets[] = {offset_at(shown - DAY_S), offset_at(shown + DAY_S)};
    size_t count = 0;
    for (size_t i = 0; i < 2; i++)
        if (offset_at(shown - offsets[i]) == offsets[i] && (i == 0 || offsets[0] != offsets[1]))
            found[count++] = shown - offsets[i];
    return count;
}

static void format_with_offset(char when[WHEN_TEXT_MAX], time_t instant)
{
    struct tm local;
    size_t size = strftime(when, WHEN_TEXT_MAX, "%FT%T%z", localtime_r(&instant, &local));
    memmove(when + size - 1, when + size - 2, 3);
    when[size - 2] = ':';
}

static bool resolve(time_t shown, char when[WHEN_TEXT_MAX], struct refusal *refusal)
{
    time_t found[2];
    size_t count = instants_of(shown, found);
    if (count == 0)
        return refuse(refusal, ERROR_RANGE, "the clocks here skip %s: give another time", when);
    format_with_offset(when, found[0]);
    if (count == 1)
        return true;
    char second[WHEN_TEXT_MAX];
    format_with_offset(second, found[1]);
    return refuse(refusal, ERROR_RANGE, "the clocks here show that time twice: give %s or %s", when,
                  second);
}

bool local_time_translate(const char *typed, time_t now, bool keep_local, char when[WHEN_TEXT_MAX],
                          struct refusal *refusal)
{
    if (snprintf(when, WHEN_TEXT_MAX, "%s", typed) >= WHEN_TEXT_MAX)
        return refuse(refusal, ERROR_SYNTAX, "that is too long for a time, such as 30m or 09:00");
    /* Most times are delays, which need no zone to be loaded. */
    if (!strchr(typed, ':') && !strcasestr(typed, "am") && !strcasestr(typed, "pm"))
        return true;

    struct tm time;
    tzset();
    localtime_r(&now, &time);
    time_t now_shown = now + time.tm_gmtoff;
    const char *rest = read_day(typed, &time);
    bool parted = rest && (*rest == ' ' || toupper((unsigned char)*rest) == 'T');
    if (parted && isdigit((unsigned char)*typed))
        when[rest - typed] = 'T';
    if ((rest && !parted) || !read_clock(rest ? rest + 1 : typed, &time))
        return true;

    int month = time.tm_mon;
    time_t shown = timegm(&time);
    if (rest && time.tm_mon != month)
        return refuse(refusal, ERROR_RANGE, "there is no day %.*s", (int)(rest - typed), typed);
    if (!rest && shown < now_shown)
        shown += DAY_S;
    strftime(when, WHEN_TEXT_MAX, "%FT%T", gmtime_r(&shown, &time));
    return keep_local || resolve(shown, when, refusal);
}
