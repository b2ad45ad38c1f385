#include "protocol/times.h"

#include "protocol/amounts.h"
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
    if (!counted || !unit_us || unit_us > US_PER_S)
        return error_set(err, ERROR_SYNTAX,
                         "'%s' is not a Unix time; write @1803862800, @1803862800.25 or "
                         "@1803862800000ms",
                         EXCERPT(text));
    *when = (struct when){WHEN_INSTANT, amount_us(amount, unit_us)};
    struct unix_guess guess;
    if (!may_be_unix_time(when->us) && unix_time_guess(amount, &guess) &&
        (guess.unit_us != unit_us || when->us > INSTANT_US_MAX))
        return error_set(err, ERROR_RANGE, "'%s' is %s, so its unit must be wrong; write %s",
                         EXCERPT(text),
                         guess.unit_us > unit_us ? "in 1970" : "over 100 years ahead", guess.text);
    return when->us <= INSTANT_US_MAX ||
           error_set(err, ERROR_RANGE,
                     "'%s' is over 100 years ahead; Unix time is in seconds, as in @1803862800, "
                     "unless it ends in ms or us",
                     EXCERPT(text));
}

/* Take a number of exactly `size` digits, at most `most`. */
static bool field_take(struct text *rest, size_t size, int most, int *field)
{
    int64_t number;
    if (rest->size < size || !number_read((struct text){rest->data, size}, &number) ||
        number > most)
        return false;
    *field = (int)number;
    *rest = text_after(*rest, size);
    return true;
}

static bool date_take(struct text *rest, int64_t *us)
{
    static const int month_days[] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    enum { DAYS_BEFORE_1970 = 719528 };
    int year, month, day;
    if (!field_take(rest, 4, 9999, &year) || !char_take(rest, '-') ||
        !field_take(rest, 2, 12, &month) || !char_take(rest, '-') || !field_take(rest, 2, 31, &day))
        return false;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (day < 1 || day > month_days[month] + (leap && month == 2))
        return false;
    /* Not timegm, which takes a lock and may read the zone file. */
    int days = year * 365 + (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
    for (int earlier = 1; earlier < month; earlier++)
        days += month_days[earlier] + (leap && earlier == 2);
    *us = (days + day - 1 - DAYS_BEFORE_1970) * US_PER_DAY;
    return true;
}

static bool time_of_day_take(struct text *rest, int64_t *us)
{
    enum { LEAP_SECOND = 60 };
    int hour, minute, second;
    if (!field_take(rest, 2, 23, &hour) || !char_take(rest, ':') ||
        !field_take(rest, 2, 59, &minute))
        return false;
    *us = hour * US_PER_HOUR + minute * US_PER_MINUTE;
    if (!char_take(rest, ':'))
        return true;
    if (!field_take(rest, 2, LEAP_SECOND, &second))
        return false;
    struct amount part = {0};
    if (text_starts_with(*rest, TEXT(".")) && !amount_take(rest, &part))
        return false;
    *us += second * US_PER_S + amount_us(part, US_PER_S);
    return true;
}

/* "Z", "+08:00", or the "+0800" that strftime writes. */
static bool offset_read(struct text rest, int64_t *us)
{
    *us = 0;
    if (char_take(&rest, 'z'))
        return !rest.size;
    bool behind = char_take(&rest, '-');
    int hours, minutes;
    if ((!behind && !char_take(&rest, '+')) || !field_take(&rest, 2, 23, &hours))
        return false;
    char_take(&rest, ':');
    if (!field_take(&rest, 2, 59, &minutes))
        return false;
    *us = (behind ? -1 : 1) * (hours * US_PER_HOUR + minutes * US_PER_MINUTE);
    return !rest.size;
}

static bool date_parse(struct text text, struct when *when, struct error *err)
{
    struct text rest = text;
    int64_t day_us, time_us, offset_us = 0;
    if (!date_take(&rest, &day_us))
        return error_set(
            err, ERROR_SYNTAX,
            "'%s' does not start with a day of the calendar; write year, month and day "
            "like 2027-03-01T09:00:00+08:00",
            EXCERPT(text));
    if (!char_take(&rest, 't') || !time_of_day_take(&rest, &time_us) ||
        (rest.size && !offset_read(rest, &offset_us)))
        return error_set(
            err, ERROR_SYNTAX,
            "'%s' needs a time of day and an offset, with no space; write it like "
            "%.10sT09:00Z or %.10sT09:00:00+08:00, or as %.10sT09:00 where PUT has tz=",
            EXCERPT(text), text.data, text.data, text.data);
    *when = (struct when){rest.size ? WHEN_INSTANT : WHEN_LOCAL, day_us + time_us - offset_us};
    if (when->us < INSTANT_US_MIN || when->us > INSTANT_US_MAX)
        return error_set(
            err, ERROR_RANGE,
            "'%s' is outside the years 0000 to 9999; give a time up to 100 years ahead",
            EXCERPT(text));
    return true;
}

bool when_parse(struct text text, struct when *when, struct error *err)
{
    *when = (struct when){WHEN_DELAY, 0};
    char first = (char)(text.size ? text.data[0] : ' ');
    if (first == '@')
        return unix_parse(text, when, err);
    if (!delay_may_start(first) && first != '-')
        return text_equal_nocase(text, TEXT("now")) ||
               error_set(err, ERROR_SYNTAX,
                         "'%s' is not a time; write a delay (500ms, 1.5s, 1h30m), now, a date "
                         "(2027-03-01T09:00:00+08:00) or Unix time (@1803862800)",
                         EXCERPT(text));
    struct text rest = text;
    if (digits_take(&rest).size && char_take(&rest, '-'))
        return date_parse(text, when, err);
    return duration_parse(text, &when->us, err) || advise_on_when(err, text);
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
