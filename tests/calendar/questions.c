#include "tests/calendar/questions.h"

#include "tests/support/require.h"

#include <stdlib.h>

enum { HOUR_S = 3600, DAY_S = 24 * HOUR_S, YEAR_S = 366 * DAY_S };

void local_zone_set(const char *zone)
{
    setenv("TZ", zone, true);
    tzset();
}

int64_t local_offset(int64_t unix_s)
{
    struct tm local;
    return localtime_r(&(time_t){unix_s}, &local)->tm_gmtoff;
}

int64_t local_change(int64_t from_s, int64_t to_s)
{
    int64_t offset_s = local_offset(from_s);
    for (int64_t step_s = INT64_C(1) << 20; step_s > 0; step_s /= 2)
        while (from_s + step_s <= to_s && local_offset(from_s + step_s) == offset_s)
            from_s += step_s;
    return from_s < to_s ? from_s + 1 : 0;
}

struct field {
    long low, high;
    long likely;       /* the value to favour */
    long star_percent; /* how often it is a plain star */
    const char *names; /* three letters each */
};

static void add_value(GString *out, struct dice *dice, const struct field *field, long value)
{
    if (field->names && dice_below(dice, 3) == 0)
        g_string_append_len(out, field->names + 3 * (value - field->low), 3);
    else
        g_string_append_printf(out, "%ld", value);
}

/* The items of a list do not overlap, since some implementations refuse that. */
static void add_list(GString *out, struct dice *dice, const struct field *field)
{
    long size = field->high - field->low + 1;
    long low = dice_below(dice, 3) ? field->likely : field->low + dice_below(dice, size);
    for (;;) {
        long high = dice_below(dice, 2) ? low : low + dice_below(dice, field->high - low + 1);
        add_value(out, dice, field, low);
        if (high > low) {
            g_string_append_c(out, '-');
            add_value(out, dice, field, high);
            if (dice_below(dice, 2))
                g_string_append_printf(out, "/%ld", 1 + dice_below(dice, size / 2));
        }
        if (high == field->high || dice_below(dice, 2))
            return;
        low = high + 1 + dice_below(dice, field->high - high);
        g_string_append_c(out, ',');
    }
}

static void add_field(GString *out, struct dice *dice, const struct field *field)
{
    long roll = dice_below(dice, 100);
    if (roll < field->star_percent)
        g_string_append_c(out, '*');
    else if (roll < field->star_percent + 10)
        g_string_append_printf(out, "*/%ld", 2 + dice_below(dice, field->high / 2));
    else
        add_list(out, dice, field);
}

enum { SECOND, MINUTE, HOUR, DAY, MONTH, WEEKDAY };

/* One of the forms that Vixie's cron lacks. */
static void add_addition(GString *out, struct dice *dice, const struct field *field, int place,
                         enum syntax syntax)
{
    long roll = dice_below(dice, syntax == SYNTAX_ALL ? 6 : 3), size = field->high - field->low + 1;
    if (place == DAY && roll && roll < 5) {
        if (roll <= 2)
            g_string_append(out, roll == 1 ? "L" : syntax == SYNTAX_ALL ? "LW,2" : "1,L");
        else
            g_string_append_printf(out, roll == 3 ? "L-%ld" : "%ldW",
                                   1 + dice_below(dice, 30 + (roll == 4)));
        return;
    }
    add_value(out, dice, field, field->likely);
    if (place == WEEKDAY && roll == 1) {
        g_string_append_c(out, 'L');
    } else if (place == WEEKDAY && roll == 2) {
        g_string_append_printf(out, "#%ld", 1 + dice_below(dice, 5));
    } else {
        if (roll >= 3) { /* half of these wrap round */
            g_string_append_c(out, '-');
            add_value(out, dice, field, field->low + dice_below(dice, size));
        }
        g_string_append_printf(out, "/%ld", 1 + dice_below(dice, size / 2));
    }
}

static GString *expression_make(struct dice *dice, const struct field *fields, enum syntax syntax)
{
    GString *out = g_string_new("");
    bool has_seconds = syntax != SYNTAX_VIXIE && dice_below(dice, 2);
    /* Six fields leave one day field open, and are refused where its ? makes the other unclear. */
    int open = has_seconds || (syntax != SYNTAX_VIXIE && dice_below(dice, 3) == 0)
                   ? (dice_below(dice, 2) ? DAY : WEEKDAY)
                   : -1;
    for (int place = has_seconds ? SECOND : MINUTE; place <= WEEKDAY; place++) {
        if (place == open)
            g_string_append_c(out, has_seconds && place == DAY ? '*' : '?');
        else if (has_seconds && place == WEEKDAY)
            add_list(out, dice, &fields[place]);
        else if (syntax != SYNTAX_VIXIE &&
                 dice_below(dice, place == DAY || place == WEEKDAY ? 2 : 4) == 0)
            add_addition(out, dice, &fields[place], place, syntax);
        else
            add_field(out, dice, &fields[place]);
        g_string_append_c(out, ' ');
    }
    return out;
}

struct question question_make(struct dice *dice, const char *zone, int64_t from_s,
                              enum syntax syntax)
{
    int64_t anchor_s = from_s + dice_below(dice, YEAR_S);
    int64_t change_s = local_change(anchor_s, anchor_s + YEAR_S);
    if (change_s && dice_below(dice, 4))
        anchor_s = change_s;

    /* On the clock that held before the change, so that it can be a time that is skipped. */
    struct tm at;
    int64_t nearby_s = anchor_s + dice_below(dice, 3L * HOUR_S) - 3 * HOUR_S / 2;
    gmtime_r(&(time_t){nearby_s + local_offset(anchor_s - 1)}, &at);
    const struct field fields[] = {
        {0, 59, at.tm_sec, 10, NULL},
        {0, 59, dice_below(dice, 2) ? at.tm_min : at.tm_min / 30 * 30, 10, NULL},
        {0, 23, at.tm_hour, 15, NULL},
        {1, 31, at.tm_mday, 60, NULL},
        {1, 12, at.tm_mon + 1, 70, "janFebMARaprmayjunjulaugsepoctnovdec"},
        {0, 6, at.tm_wday, 60, "sunMonTUEwedthufrisat"},
    };
    GString *expression = expression_make(dice, fields, syntax);
    if (g_str_has_suffix(expression->str, " 0 ") && dice_below(dice, 2))
        expression->str[expression->len - 2] = '7';

    static const long reaches_s[] = {2, 2L * HOUR_S, 2L * HOUR_S, DAY_S};
    long reach_s = reaches_s[dice_below(dice, G_N_ELEMENTS(reaches_s))];
    struct question question = {
        .zone = zone, .after_s = anchor_s - reach_s + dice_below(dice, reach_s * 3 / 2 + 1)};
    g_strlcpy(question.expression, g_strchomp(expression->str), sizeof question.expression);
    g_string_free(expression, true);
    return question;
}

const struct zone *zone_named(struct zones *zones, const char *name)
{
    const struct zone *zone;
    struct error err;
    require(zones_find(zones, text_of(name), &zone, &err), "%s", err.message);
    return zone;
}

int64_t question_answer(const struct question *question, struct zones *zones, struct cron *cron)
{
    struct error err;
    if (!cron_parse(text_of(question->expression), cron, &err)) {
        require_match(err.message, "cron would never fire*");
        return -1;
    }
    const struct zone *zone = zone_named(zones, question->zone);
    return cron_next(cron, zone, question->after_s * US_PER_S) / US_PER_S;
}
