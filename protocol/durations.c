#include "protocol/amounts.h"
#include "protocol/names.h"
#include "protocol/time_advice.h"
#include "protocol/times.h"
#include "protocol/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

static struct text unit_take(struct text *rest)
{
    struct text unit = {rest->data, 0};
    while (unit.size < rest->size && !ascii_is_digit(rest->data[unit.size]) &&
           rest->data[unit.size] != '.')
        unit.size++;
    *rest = text_after(*rest, unit.size);
    return unit;
}

enum delay_form { DELAY_GOOD, DELAY_NO_NUMBER, DELAY_BAD_UNIT };

/* Add up amounts with units. `unit` is left as the last one read. */
static enum delay_form delay_read(struct text rest, int64_t *us, struct text *unit)
{
    *us = 0;
    char_take(&rest, '+');
    do {
        struct amount amount;
        if (!amount_take(&rest, &amount))
            return DELAY_NO_NUMBER;
        *unit = unit_take(&rest);
        int64_t unit_us = unit_find(*unit);
        if (!unit_us)
            return DELAY_BAD_UNIT;
        if (__builtin_add_overflow(*us, amount_us(amount, unit_us), us))
            *us = INT64_MAX;
    } while (rest.size);
    return DELAY_GOOD;
}

bool is_delay_with_units(struct text text)
{
    int64_t us;
    struct text unit;
    return delay_read(text, &us, &unit) == DELAY_GOOD;
}

static bool is_bare_number(struct text text, struct amount *amount)
{
    char_take(&text, '+');
    return amount_take(&text, amount) && !text.size;
}

static bool refuse_unit(struct error *err, struct text text, struct text unit)
{
    struct excerpt typed = excerpt_of(text);
    if (!unit.size)
        return error_set(err, ERROR_SYNTAX,
                         "the last number of '%s' has no unit; write it like 1h30m or 1m30s",
                         typed.string);
    if (text_equal(unit, TEXT("M")))
        return error_set(
            err, ERROR_SYNTAX,
            "the M in '%s' could be minutes or months; write m or min for minutes, as in "
            "5m, and count months in days, as in 30d",
            typed.string);
    return error_set(
        err, ERROR_SYNTAX,
        "'%s' in '%s' is not a unit; use us, ms, s, m, h, d or w, as in 1.5s, 1h30m or "
        "30d",
        EXCERPT(unit), typed.string);
}

/* Whether it is one number, of seconds or a smaller unit. */
static bool is_counted_like_unix_time(struct text text)
{
    struct amount amount;
    char_take(&text, '+');
    return amount_take(&text, &amount) && unit_find(text) && unit_find(text) <= US_PER_S;
}

static bool refuse_in_other_words(struct error *err, struct text text, const char *what, int64_t us)
{
    char length[DURATION_TEXT_MAX];
    duration_format(length, us);
    return error_set(err, ERROR_SYNTAX, "'%s' reads as %s; as a length of time, it is written %s",
                     EXCERPT(text), what, length);
}

bool duration_parse(struct text text, int64_t *us, struct error *err)
{
    return duration_parse_for(text, 0, DURATION_US_MAX, us, err);
}

bool duration_parse_for(struct text text, int64_t min_us, int64_t max_us, int64_t *us,
                        struct error *err)
{
    struct text unit;
    enum delay_form form = delay_read(text, us, &unit);
    if (form == DELAY_GOOD && may_be_unix_time(*us) && is_counted_like_unix_time(text))
        return refuse_in_other_words(err, text, "a Unix time", *us);
    if (form == DELAY_GOOD)
        return *us <= DURATION_US_MAX ||
               error_set(err, ERROR_RANGE, "'%s' is over 100 years; the most is 36525d",
                         EXCERPT(text));
    struct amount amount;
    if (is_bare_number(text, &amount))
        return amount_us(amount, 1) == 0 || refuse_bare_number(err, text, amount, min_us, max_us);
    if (clock_reading_parse(text, us))
        return refuse_in_other_words(err, text, "a time of day", *us);
    if (form == DELAY_BAD_UNIT)
        return refuse_unit(err, text, unit);
    return error_set(err, ERROR_SYNTAX, "'%s' is %s; write it like 500ms, 1.5s, 90min or 1h30m",
                     EXCERPT(text),
                     text_starts_with(text, TEXT("-")) ? "negative" : "not a length of time");
}

void duration_format(char out[DURATION_TEXT_MAX], int64_t us)
{
    static const struct {
        int64_t us;
        char name;
    } large[] = {{US_PER_DAY, 'd'}, {US_PER_HOUR, 'h'}, {US_PER_MINUTE, 'm'}};
    char *end = out;
    us = MAX(us, 0);
    for (size_t i = 0; i < sizeof large / sizeof *large; i++) {
        if (us >= large[i].us)
            end += sprintf(end, "%" PRId64 "%c", us / large[i].us, large[i].name);
        us %= large[i].us;
    }
    if (!us && end != out)
        return;
    int64_t unit_us = !us || us >= US_PER_S ? US_PER_S : us >= US_PER_MS ? US_PER_MS : 1;
    end += sprintf(end, "%" PRId64, us / unit_us);
    end = fraction_put(end, us % unit_us, unit_us);
    sprintf(end, "%ss", unit_us == US_PER_S ? "" : unit_us == US_PER_MS ? "m" : "u");
}

bool rate_parse(struct text text, struct rate *rate, struct error *err)
{
    struct text per = text;
    bool counted = number_read(digits_take(&per), &rate->count) && char_take(&per, '/');
    rate->per_us = unit_find(per);
    if (!counted || (!rate->per_us && !is_delay_with_units(per)))
        return error_set(err, ERROR_SYNTAX,
                         "'%s' is not a rate; write a whole number per time, such as 100/s, 5/m or "
                         "1/10s",
                         EXCERPT(text));
    if (!rate->per_us && !duration_parse(per, &rate->per_us, err))
        return false;
    if (rate->count < 1 || rate->count > RATE_COUNT_MAX || rate->per_us < US_PER_MS)
        return error_set(err, ERROR_RANGE,
                         "a rate is 1 to %d deliveries in 1ms or more, unlike '%s'; PAUSE stops a "
                         "queue",
                         RATE_COUNT_MAX, EXCERPT(text));
    return true;
}

void rate_format(char out[RATE_TEXT_MAX], struct rate rate)
{
    char per[DURATION_TEXT_MAX];
    duration_format(per, rate.per_us);
    bool one_unit = per[0] == '1' && unit_find(text_of(per + 1));
    snprintf(out, RATE_TEXT_MAX, "%" PRId64 "/%s", rate.count, per + one_unit);
}
