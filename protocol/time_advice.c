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

static bool advise_on_clock_reading(struct error *err, struct text text, int64_t us)
{
    char delay[DURATION_TEXT_MAX];
    duration_format(delay, us);
    if (us >= US_PER_DAY)
        return error_set(err, ERROR_SYNTAX, "'%s' is not a time; write that delay as %s",
                         EXCERPT(text), delay);
    return error_set(
        err, ERROR_SYNTAX,
        "'%s' could be a delay or a time of day; write %s for the delay, or give the date "
        "and offset too, as in 2027-03-01T09:00+08:00",
        EXCERPT(text), delay);
}

/* 20270301. */
static bool advise_on_packed_date(struct error *err, struct text text)
{
    if (text.size != strlen("20270301") || !text_starts_with(text, TEXT("20")))
        return false;
    char date[INSTANT_TEXT_MAX];
    snprintf(date, sizeof date, "%.4s-%.2s-%.2sT00:00Z", text.data, text.data + 4, text.data + 6);
    struct when when;
    struct error unused;
    return when_parse(text_of(date), &when, &unused) &&
           error_set(err, ERROR_SYNTAX,
                     "'%s' reads as a date; write %s for the start of that day in UTC",
                     EXCERPT(text), date);
}

bool advise_on_when(struct error *err, struct text text)
{
    int64_t us;
    if (clock_reading_parse(text, &us))
        return advise_on_clock_reading(err, text, us);

    struct text unit = text;
    struct amount number;
    struct unix_guess guess;
    char_take(&unit, '+');
    if (!amount_take(&unit, &number) || (unit.size && !unit_find(unit)))
        return false;
    if (!unix_time_guess(number, &guess))
        return !unit.size && advise_on_packed_date(err, text);
    error_set(err, err->code, "'%s' reads as a Unix time; write %s", EXCERPT(text), guess.text);
    us = amount_us(number, unit_find(unit));
    if (!may_be_unix_time(us))
        return false;
    char delay[DURATION_TEXT_MAX];
    duration_format(delay, us);
    return error_add(err, " (a delay of so many years is written %s)", delay);
}

bool advise_on_split_when(struct error *err, struct text first, struct text second, bool has_zone)
{
    char joined[2 * INSTANT_TEXT_MAX];
    if (!first.size || !ascii_is_digit(first.data[first.size - 1]) || !second.size ||
        first.size + 1 + second.size >= sizeof joined)
        return false;
    snprintf(joined, sizeof joined, "%.*s%s%.*s", TEXT_ARGS(first), unit_find(second) ? "" : "T",
             TEXT_ARGS(second));
    struct when when;
    struct error unused;
    if (!when_parse(text_of(joined), &when, &unused))
        return false;
    error_set(err, ERROR_SYNTAX, "a time is one word; write %s", joined);
    return when.kind == WHEN_LOCAL && !has_zone &&
           error_add(err, "Z for UTC, or end it with your offset, such as +08:00");
}
