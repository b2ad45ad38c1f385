#include "protocol/time_advice.h"

#include "protocol/names.h"
#include "protocol/times.h"
#include "protocol/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#define UNIX_S_MIN INT64_C(1000000000)
#define UNIX_S_MAX INT64_C(4800000000)
#define LIKELY_DELAY_US_MAX (366 * US_PER_DAY)

bool unix_time_guess(struct amount number, struct unix_guess *guess)
{
    static const char *const suffixes[] = {"", "ms", "us"};
    if (number.whole / 1000 >= UNIX_S_MIN * US_PER_S) /* nanoseconds */
        number = (struct amount){.whole = number.whole / 1000 + (number.whole % 1000 > 0)};
    guess->unit_us = US_PER_S;
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++, guess->unit_us /= 1000) {
        int64_t us = amount_us(number, guess->unit_us);
        if (us < UNIX_S_MIN * US_PER_S || us >= UNIX_S_MAX * US_PER_S)
            continue;
        guess->us = us;
        char *end = guess->text + sprintf(guess->text, "@%" PRId64, us / guess->unit_us);
        sprintf(fraction_put(end, us % guess->unit_us, guess->unit_us), "%s", suffixes[i]);
        return true;
    }
    return false;
}

bool refuse_bare_number(struct error *err, struct text text, struct amount number, int64_t min_us,
                        int64_t max_us)
{
    static const char *const units[] = {"s", "ms", "m", "h"};
    const char *fitting[sizeof units / sizeof *units];
    size_t count = 0;
    struct unix_guess guess;
    if (unix_time_guess(number, &guess))
        return error_set(
            err, ERROR_SYNTAX,
            "'%s' reads as a Unix time, but this is a length of time; write it like 30m "
            "or 7d",
            EXCERPT(text));
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        int64_t us = amount_us(number, unit_find(text_of(units[i])));
        if (us >= min_us && us <= MIN(max_us, LIKELY_DELAY_US_MAX))
            fitting[count++] = units[i];
    }
    error_set(err, ERROR_SYNTAX, "'%s' has no unit; write %s", EXCERPT(text),
              count ? "" : "it like 30s or 1h30m");
    for (size_t i = 0; i < count; i++)
        error_add(err, "%s%s%s",
                  i == 0          ? ""
                  : i + 1 < count ? ", "
                                  : " or ",
                  EXCERPT(text), fitting[i]);
    return false;
}

bool clock_reading_parse(struct text text, int64_t *us)
{
    struct amount hours = {0}, minutes = {0}, seconds = {0};
    if (!number_take(&text, &hours.whole) || hours.whole >= DURATION_US_MAX / US_PER_HOUR ||
        !char_take(&text, ':') || !number_take(&text, &minutes.whole) || minutes.whole > 59 ||
        (char_take(&text, ':') && (!amount_take(&text, &seconds) || seconds.whole > 59)))
        return false;
    *us = hours.whole * US_PER_HOUR + minutes.whole * US_PER_MINUTE + amount_us(seconds, US_PER_S);
    return !text.size;
}

bool clock_reading_check(struct text text, struct error *err)
{
    int64_t us;
    /* PostgreSQL, Python and .NET print delays as 00:30:00. */
    if (!clock_reading_parse(text, &us) || (text.size <= strlen("09:00") && us < US_PER_DAY))
        return true;
    char delay[DURATION_TEXT_MAX];
    duration_format(delay, us);
    if (us >= US_PER_DAY)
        return error_set(err, ERROR_SYNTAX, "'%s' is not a time of day; write that delay as %s",
                         EXCERPT(text), delay);
    return error_set(err, ERROR_SYNTAX,
                     "'%s' could be a delay or a time of day; write %s for the delay, or put its "
                     "day before it: today, tomorrow or a date",
                     EXCERPT(text), delay);
}

/* 20270301 or 20270301T090000Z. */
static bool advise_on_packed_date(struct error *err, struct text text)
{
    struct text rest = text;
    if (digits_take(&rest).size != strlen("20270301") || !text_starts_with(text, TEXT("20")))
        return false;
    struct text clock = char_take(&rest, 't') ? digits_take(&rest) : TEXT("000000");
    if (clock.size != strlen("090000"))
        return false;
    char date[2 * INSTANT_TEXT_MAX];
    snprintf(date, sizeof date, "%.4s-%.2s-%.2sT%.2s:%.2s:%.2s%.*s", text.data, text.data + 4,
             text.data + 6, clock.data, clock.data + 2, clock.data + 4,
             TEXT_ARGS(rest.size ? rest : TEXT("Z")));
    return when_parse(text_of(date), &(struct when){0}, &(struct error){0}) &&
           error_set(err, ERROR_SYNTAX, "'%s' reads as a date; write %s%s", EXCERPT(text), date,
                     rest.size ? "" : " if it is in UTC");
}

bool advise_on_when(struct error *err, struct text text)
{
    struct text unit = text;
    struct amount number;
    struct unix_guess guess;
    int64_t us = 0;
    char_take(&unit, '+');
    if (!amount_take(&unit, &number) ||
        (unit.size && !amount_in_unit(number, blanks_skip(unit), &us)) ||
        !unix_time_guess(number, &guess))
        return advise_on_packed_date(err, text);
    error_set(err, err->code, "'%s' reads as a Unix time; write %s", EXCERPT(text), guess.text);
    if (!may_be_unix_time(us))
        return false;
    char delay[DURATION_TEXT_MAX];
    duration_format(delay, us);
    return error_add(err, " (a delay of so many years is written %s)", delay);
}

bool advise_on_unquoted_when(struct error *err, struct text rest)
{
    struct text run = {rest.data, 0}, longest = {0};
    for (int words = 0; words < WHEN_WORDS_MAX && word_take(&rest).size; words++) {
        run.size = (size_t)(rest.data - run.data);
        if (words &&
            when_parse_with_zone(run, &(struct when){0}, &(struct text){0}, &(struct error){0}))
            longest = run;
    }
    return longest.size && error_set(err, ERROR_SYNTAX,
                                     "a time with a space stands in double quotes; write \"%.*s\"",
                                     TEXT_ARGS(longest));
}
