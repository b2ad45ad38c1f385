#include "protocol/amounts.h"

#include "protocol/limits.h"
#include "protocol/words.h"

enum { UNIT_NAMES_MAX = 5 };

/* The commonest come first. */
static const struct unit {
    int64_t us;
    char names[UNIT_NAMES_MAX][sizeof "microseconds"];
} units[] = {
    {US_PER_S, {"s", "sec", "secs", "second", "seconds"}},
    {US_PER_MS, {"ms", "msec", "msecs", "millisecond", "milliseconds"}},
    {US_PER_MINUTE, {"m", "min", "mins", "minute", "minutes"}},
    {US_PER_HOUR, {"h", "hr", "hrs", "hour", "hours"}},
    {1, {"us", "usec", "usecs", "microsecond", "microseconds"}},
    {US_PER_DAY, {"d", "day", "days"}},
    {7 * US_PER_DAY, {"w", "wk", "wks", "week", "weeks"}},
};

static bool is_named(struct text text, const char *name)
{
    size_t same = 0;
    while (same < text.size && name[same] && ascii_lower(text.data[same]) == name[same])
        same++;
    return same == text.size && !name[same];
}

int64_t unit_find(struct text name)
{
    if (!name.size || text_equal(name, TEXT("M")))
        return 0;
    for (size_t form = 0; form < UNIT_NAMES_MAX; form++)
        for (size_t i = 0; i < sizeof units / sizeof *units; i++)
            if (is_named(name, units[i].names[form]))
                return units[i].us;
    return 0;
}

bool amount_take(struct text *rest, struct amount *amount)
{
    bool has_whole = number_take(rest, &amount->whole);
    amount->fraction = TEXT("");
    if (!char_take(rest, '.'))
        return has_whole;
    amount->fraction = digits_take(rest);
    return amount->fraction.size > 0;
}

int64_t amount_us(struct amount amount, int64_t unit_us)
{
    /* From the last digit back, rounding up at each step equals rounding up once at the end. */
    int64_t fraction_us = 0;
    for (size_t i = amount.fraction.size; i > 0; i--)
        fraction_us = ((amount.fraction.data[i - 1] - '0') * unit_us + fraction_us + 9) / 10;
    int64_t us;
    if (__builtin_mul_overflow(amount.whole, unit_us, &us) ||
        __builtin_add_overflow(us, fraction_us, &us))
        return INT64_MAX;
    return us;
}

bool amount_in_unit(struct amount amount, struct text unit, int64_t *us)
{
    static const char *const nanoseconds[] = {"ns", "nsec", "nsecs", "nanosecond", "nanoseconds"};
    int64_t unit_us = unit_find(unit);
    /* The micro sign, and the Greek letter that looks the same. */
    if (unit_us || is_named(unit, "\u00b5s") || is_named(unit, "\u03bcs")) {
        *us = amount_us(amount, unit_us ? unit_us : 1);
        return true;
    }
    for (size_t i = 0; i < sizeof nanoseconds / sizeof *nanoseconds; i++) {
        if (is_named(unit, nanoseconds[i])) {
            int64_t ns = amount_us(amount, 1);
            *us = ns == INT64_MAX ? ns : ns / 1000 + (ns % 1000 > 0);
            return true;
        }
    }
    return false;
}

char *fraction_put(char *to, int64_t us, int64_t unit_us)
{
    if (us)
        *to++ = '.';
    for (; us; us = us * 10 % unit_us)
        *to++ = (char)('0' + us * 10 / unit_us);
    return to;
}
