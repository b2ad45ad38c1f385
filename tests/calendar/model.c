#include "tests/calendar/model.h"

#include <glib.h>
#include <stdlib.h>

enum { SECOND, MINUTE, HOUR, DAY, MONTH, WEEKDAY };
static const int lows[] = {0, 0, 0, 1, 1, 0}, highs[] = {59, 59, 23, 31, 12, 7};

static int value_of(int field, const char *text)
{
    const char *names =
        field == MONTH ? "janfebmaraprmayjunjulaugsepoctnovdec" : "sunmontuewedthufrisat";
    if (g_ascii_isdigit(*text))
        return (int)strtol(text, NULL, 10);
    int value = lows[field];
    for (; g_ascii_strncasecmp(names, text, 3) != 0; names += 3)
        value++;
    return value;
}

/* Count along the range, one by one. */
static bool range_has(int field, const char *item, int wanted)
{
    const char *dash = strchr(item, '-'), *slash = strchr(item, '/');
    bool is_all = *item == '*' || *item == '?';
    int value = is_all ? lows[field] : value_of(field, item);
    int last = dash ? value_of(field, dash + 1) : is_all || slash ? highs[field] : value;
    for (int count = 0;; count++) {
        if (count % (slash ? strtol(slash + 1, NULL, 10) : 1) == 0 &&
            (field == WEEKDAY ? value % 7 : value) == wanted)
            return true;
        if (value == last)
            return false;
        if (++value > highs[field] || (field == WEEKDAY && value == 7 && last != 7))
            value = lows[field];
    }
}

static struct tm date_at(time_t day, int days_later)
{
    struct tm date;
    return *gmtime_r(&(time_t){day + days_later * 86400L}, &date);
}

static bool is_workday_of(struct tm date, int month)
{
    return date.tm_mon == month && date.tm_wday >= 1 && date.tm_wday <= 5;
}

static bool day_item_has(const char *item, time_t day)
{
    struct tm date = date_at(day, 0);
    int days_left = 0;
    while (date_at(day, days_left + 1).tm_mon == date.tm_mon)
        days_left++;
    if (!strchr(item, 'W'))
        return *item == 'L' ? days_left == -strtol(item + 1, NULL, 10)
                            : range_has(DAY, item, date.tm_mday);
    int away = *item == 'L' ? days_left : value_of(DAY, item) - date.tm_mday;
    if (away > days_left || !is_workday_of(date, date.tm_mon))
        return false;
    for (int nearer = 1 - abs(away); nearer < abs(away); nearer++)
        if (is_workday_of(date_at(day, away + nearer), date.tm_mon))
            return false;
    return true;
}

static bool weekday_item_has(const char *item, time_t day)
{
    struct tm date = date_at(day, 0);
    const char *hash = strchr(item, '#');
    if (!hash && !g_str_has_suffix(item, "L"))
        return range_has(WEEKDAY, item, date.tm_wday);
    return value_of(WEEKDAY, item) % 7 == date.tm_wday &&
           (hash ? (date.tm_mday + 6) / 7 == hash[1] - '0' : date_at(day, 7).tm_mon != date.tm_mon);
}

/* For the two day fields, `wanted` is a Unix time. */
static bool field_has(const struct model *model, int field, time_t wanted)
{
    char list[sizeof *model->words], *rest = memcpy(list, model->words[field], sizeof list);
    for (const char *item; (item = strsep(&rest, ","));)
        if (field == DAY       ? day_item_has(item, wanted)
            : field == WEEKDAY ? weekday_item_has(item, wanted)
                               : range_has(field, item, (int)wanted))
            return true;
    return false;
}

struct model model_of(const char *expression)
{
    struct model model = {.words = {"0"}};
    g_auto(GStrv) words = g_strsplit(expression, " ", 0);
    for (size_t count = g_strv_length(words), i = 0; i < count; i++)
        g_strlcpy(model.words[6 - count + i], words[i], sizeof *model.words);
    for (int value = 0; value < 60; value++) {
        model.seconds[value] = field_has(&model, SECOND, value);
        model.minutes[value] = field_has(&model, MINUTE, value);
        model.hours[value % 24] = field_has(&model, HOUR, value % 24);
    }
    for (int field = MINUTE; field <= HOUR; field++) {
        const char *word = model.words[field];
        model.follows_clock |= *word == '*' || word[strspn(word, "0123456789")] == '/';
    }
    return model;
}

bool model_matches_day(const struct model *model, time_t day)
{
    if (!field_has(model, MONTH, date_at(day, 0).tm_mon + 1))
        return false;
    bool by_day = field_has(model, DAY, day), by_weekday = field_has(model, WEEKDAY, day);
    return strchr("*?", *model->words[DAY]) || strchr("*?", *model->words[WEEKDAY])
               ? by_day && by_weekday
               : by_day || by_weekday;
}
