#include "protocol/times.h"

#include "protocol/amounts.h"
#include "protocol/dates.h"
#include "protocol/names.h"
#include "protocol/time_advice.h"
#include "protocol/words.h"

#include <stdio.h>
#include <sys/param.h>
#include <time.h>

static bool unix_parse(struct text text, struct when *when, struct error *err)
{
    struct text rest = text_after(text, 1);
    struct amount amount;
    bool counted = amount_take(&rest, &amount);
    int64_t unit_us = rest.size ? unit_find(rest) : US_PER_S;
    *when = (struct when){WHEN_INSTANT, amount_us(amount, unit_us)};
    if (!counted || unit_us > US_PER_S || (!unit_us && !amount_in_unit(amount, rest, &when->us)))
        return error_set(err, ERROR_SYNTAX,
                         "'%s' is not a Unix time; write @1803862800, @1803862800.25 or "
                         "@1803862800000ms",
                         EXCERPT(text));
    struct unix_guess guess;
    if (!may_be_unix_time(when->us) && unix_time_guess(amount, &guess) && guess.us != when->us)
        return error_set(err, ERROR_RANGE, "'%s' is %s, so its unit must be wrong; write %s",
                         EXCERPT(text), guess.us > when->us ? "in 1970" : "over 100 years ahead",
                         guess.text);
    return when->us <= INSTANT_US_MAX ||
           error_set(err, ERROR_RANGE,
                     "'%s' is over 100 years ahead; Unix time is in seconds, as in @1803862800, "
                     "unless it ends in ms or us",
                     EXCERPT(text));
}

static bool is_unix_time(struct text text)
{
    /* PostgreSQL's verbose intervals start with "@ ". */
    return text_starts_with(text, TEXT("@")) && !text_starts_with(text, TEXT("@ "));
}

/* Apart, so that the parser of PUT inlines only what programs mostly send. */
__attribute__((noinline)) static bool other_parse(struct text text, struct when *when,
                                                  struct text *zone, struct error *err)
{
    text = blanks_trim(text);
    if (text_equal_nocase(text, TEXT("now")))
        return true;
    if (!date_may_start(text) && duration_may_start(text))
        return duration_parse(text, &when->us, err) || advise_on_when(err, text);
    return clock_reading_check(text, err) && date_parse(text, when, zone, err);
}

bool when_parse_with_zone(struct text text, struct when *when, struct text *zone, struct error *err)
{
    *zone = TEXT("");
    if (is_unix_time(text))
        return unix_parse(text, when, err);
    int64_t us;
    bool is_plain = plain_delay_read(text, &us) && us <= DURATION_US_MAX && !may_be_unix_time(us);
    *when = (struct when){WHEN_DELAY, is_plain ? us : 0};
    return is_plain || other_parse(text, when, zone, err);
}

bool when_parse(struct text text, struct when *when, struct error *err)
{
    struct text zone;
    return when_parse_with_zone(text, when, &zone, err) &&
           (!zone.size ||
            error_set(err, ERROR_SYNTAX,
                      "'%s' needs an offset here; its zone can only be given as tz=%s",
                      EXCERPT(text), EXCERPT(zone)));
}

int64_t when_local_us(struct when when, int64_t now_local_us)
{
    if (when.kind == WHEN_LOCAL)
        return when.us;
    int64_t us = now_local_us - now_local_us % US_PER_DAY + when.us;
    return when.kind == WHEN_TIME_OF_DAY && us < now_local_us ? us + US_PER_DAY : us;
}

void instant_format(char out[INSTANT_TEXT_MAX], int64_t unix_us)
{
    /* Counted from the year 0, no time is negative, and division rounds the right way. */
    int64_t us = MAX(INSTANT_US_MIN, MIN(unix_us, INSTANT_US_MAX)) - INSTANT_US_MIN;
    time_t seconds = us / US_PER_S + INSTANT_US_MIN / US_PER_S;
    struct tm parts;
    gmtime_r(&seconds, &parts);
    /* Not strftime, which would be a tenth of the cost of a job in a batch over HTTP. */
    int year = parts.tm_year + 1900;
    const int pairs[] = {year / 100,    year % 100,   parts.tm_mon + 1, parts.tm_mday,
                         parts.tm_hour, parts.tm_min, parts.tm_sec};
    char *end = out;
    for (size_t at = 0; at < sizeof pairs / sizeof *pairs; at++) {
        if (at >= 2)
            *end++ = "--T::"[at - 2];
        *end++ = (char)('0' + pairs[at] / 10);
        *end++ = (char)('0' + pairs[at] % 10);
    }
    end = fraction_put(end, us % US_PER_S, US_PER_S);
    memcpy(end, "Z", sizeof "Z");
}
