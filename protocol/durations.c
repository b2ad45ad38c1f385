#include "protocol/amounts.h"
#include "protocol/misplaced.h"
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
    /* Blanks, commas, signs, points and digits all come before this one. */
    while (unit.size < rest->size && (unsigned char)rest->data[unit.size] > '9')
        unit.size++;
    *rest = text_after(*rest, unit.size);
    return unit;
}

static void add_us(int64_t *sum, int64_t us)
{
    if (__builtin_add_overflow(*sum, us, sum))
        *sum = INT64_MAX;
}

bool plain_delay_read(struct text rest, int64_t *us)
{
    *us = 0;
    char_take(&rest, '+');
    do {
        struct amount amount;
        int64_t unit_us = amount_take(&rest, &amount) ? unit_find(unit_take(&rest)) : 0;
        if (!unit_us)
            return false;
        add_us(us, amount_us(amount, unit_us));
    } while (rest.size);
    return true;
}

enum delay_form { DELAY_GOOD, DELAY_MALFORMED, DELAY_BAD_UNIT, DELAY_NEGATIVE, DELAY_IN_MONTHS };

/* "1h30m", "1.5 hours", or "1 day, 2:30:00" as Python and PostgreSQL print. `unit` is left as the
 * last one read. */
static enum delay_form words_read(struct text rest, int64_t *us, struct text *unit)
{
    do {
        struct amount amount;
        int64_t part_us;
        if (char_take(&rest, '-') || text_equal_nocase(rest, TEXT("ago")))
            return DELAY_NEGATIVE;
        /* Without seconds, as in "2d 09:00", it may be a time of day. */
        if (unit_find(*unit) == US_PER_DAY && rest.size >= strlen("0:00:00") &&
            clock_reading_parse(rest, &part_us)) {
            add_us(us, part_us);
            break;
        }
        if (!amount_take(&rest, &amount))
            return DELAY_MALFORMED;
        rest = blanks_skip(rest);
        *unit = unit_take(&rest);
        if (!amount_in_unit(amount, *unit, &part_us))
            return word_is_among(*unit, TEXT("mo mon mons month months y yr yrs year years"))
                       ? DELAY_IN_MONTHS
                       : DELAY_BAD_UNIT;
        add_us(us, part_us);
        bool has_comma = text_starts_with(rest, TEXT(", ")) && word_peek(text_after(rest, 1)).size;
        rest = blanks_skip(text_after(rest, has_comma));
    } while (rest.size);
    return DELAY_GOOD;
}

/* What follows the P of ISO 8601. Each letter may come once, in this order. */
static enum delay_form iso_read(struct text rest, int64_t *us)
{
    static const char letters[] = "ymwdthms";
    static const int64_t letters_us[] = {0, 0,           7 * US_PER_DAY, US_PER_DAY,
                                         0, US_PER_HOUR, US_PER_MINUTE,  US_PER_S};
    enum { TIME_AT = 4 };
    for (size_t next = 0;; next++) {
        if (next <= TIME_AT && char_take(&rest, 't'))
            next = TIME_AT + 1;
        if (char_take(&rest, '-'))
            return DELAY_NEGATIVE;
        struct amount amount;
        if (!amount_take(&rest, &amount))
            return DELAY_MALFORMED;
        if (!amount.fraction.size && char_take(&rest, ','))
            amount.fraction = digits_take(&rest);
        size_t end = next <= TIME_AT ? TIME_AT : sizeof letters - 1;
        while (next < end && !char_take(&rest, letters[next]))
            next++;
        if (next == end)
            return DELAY_MALFORMED;
        if (!letters_us[next] && amount_us(amount, 1))
            return DELAY_IN_MONTHS;
        add_us(us, amount_us(amount, letters_us[next]));
        if (!rest.size)
            return DELAY_GOOD;
    }
}

static enum delay_form delay_read(struct text text, int64_t *us, struct text *unit)
{
    *us = 0;
    *unit = TEXT("");
    if (text_starts_with(text, TEXT("@ ")))
        text = text_after(text, 2);
    char_take(&text, '+');
    return char_take(&text, 'p') ? iso_read(text, us) : words_read(text, us, unit);
}

bool duration_may_start(struct text text)
{
    if (char_take(&text, 'p'))
        char_take(&text, 't');
    return text.size && (delay_may_start(text.data[0]) || strchr("-@", text.data[0]));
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
                         "a number in '%s' has no unit; write it like 1h30m or 1m30s",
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
    int64_t unit_us;
    char_take(&text, '+');
    return amount_take(&text, &amount) &&
           amount_in_unit((struct amount){.whole = 1}, blanks_skip(text), &unit_us) &&
           unit_us <= US_PER_S;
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
    if (form == DELAY_GOOD && may_be_unix_time(*us) && is_counted_like_unix_time(blanks_trim(text)))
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
    if (form == DELAY_IN_MONTHS)
        return error_set(err, ERROR_SYNTAX,
                         "'%s' counts months or years, which have no fixed length; count days, as "
                         "in 30d, or give a date. Minutes are 5m or PT5M",
                         EXCERPT(text));
    if (form == DELAY_BAD_UNIT)
        return refuse_unit(err, text, unit);
    return error_set(err, ERROR_SYNTAX, "'%s' is %s; write it like 500ms, 1.5s, 90min or 1h30m",
                     EXCERPT(text), form == DELAY_NEGATIVE ? "negative" : "not a length of time");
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
    if (!counted ||
        (!rate->per_us && delay_read(per, &(int64_t){0}, &(struct text){0}) != DELAY_GOOD))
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
