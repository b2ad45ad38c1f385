/* Vixie cron's five fields, from text to bits. */

#include "daemon/calendar/calendar.h"
#include "protocol/names.h"

enum { MINUTE, HOUR, DAY, MONTH, WEEKDAY, FIELD_COUNT };
enum { SUNDAY_AS_LAST = 7, NUMBER_MAX = 99999 };

#define FIVE_FIELDS "minute hour day month weekday, as in cron=\"30 9 * * mon-fri\""

static const char *const month_names[] = {"january",  "february", "march",  "april",     "may",
                                          "june",     "july",     "august", "september", "october",
                                          "november", "december", NULL};
static const char *const weekday_names[] = {"sunday",   "monday", "tuesday",  "wednesday",
                                            "thursday", "friday", "saturday", NULL};

static const struct field {
    const char *name, *values;
    int low, high;
    const char *const *names; /* from `low` up */
} fields[FIELD_COUNT] = {
    [MINUTE] = {"minute", "0-59", 0, 59, NULL},
    [HOUR] = {"hour", "0-23", 0, 23, NULL},
    [DAY] = {"day", "1-31", 1, 31, NULL},
    [MONTH] = {"month", "1-12 or jan-dec", 1, 12, month_names},
    [WEEKDAY] = {"weekday", "0-7 or sun-sat", 0, SUNDAY_AS_LAST, weekday_names},
};

static const struct {
    const char *name, *expression;
} shorthands[] = {
    {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},    {"@midnight", "0 0 * * *"},
    {"@hourly", "0 * * * *"},
};

/* Cut `text` at its first `mark`, and put what follows in `rest`. False if it has none. */
static bool cut(struct text *text, char mark, struct text *rest)
{
    const char *at = text->size ? memchr(text->data, mark, text->size) : NULL;
    if (!at)
        return false;
    size_t size = (size_t)(at - text->data);
    *rest = text_after(*text, size + 1);
    text->size = size;
    return true;
}

/* -1 if it is not one. */
static int number_of(struct text text)
{
    int number = text.size ? 0 : -1;
    for (size_t i = 0; i < text.size; i++) {
        if (!ascii_is_digit(text.data[i]))
            return -1;
        if (number < NUMBER_MAX)
            number = number * 10 + (text.data[i] - '0');
    }
    return number;
}

/* Any start of a name will do, from three letters on. */
static int named_value(const struct field *field, struct text text)
{
    for (int i = 0; field->names && field->names[i]; i++) {
        if (text.size >= 3 && text.size <= strlen(field->names[i]) &&
            text_equal_nocase(text, (struct text){field->names[i], text.size}))
            return field->low + i;
    }
    return -1;
}

/* What to do about a value in another cron's dialect; NULL if it is not one. */
static const char *dialect_advice(struct text text)
{
    if (text_equal(text, TEXT("?")))
        return "Quartz's ? is not supported; write *";
    if (memchr(text.data, '#', text.size))
        return "Quartz's # (nth weekday) is not supported; fire weekly, and skip the other weeks";
    char last = ascii_lower(text.data[text.size - 1]);
    if (text.size > 1 && number_of((struct text){text.data, text.size - 1}) < 0 &&
        !text_equal_nocase(text, TEXT("LW")))
        return NULL;
    if (last == 'l')
        return "Quartz's L (last) is not supported; name the days, such as 28-31";
    if (last == 'w')
        return "Quartz's W (nearest weekday) is not supported; name the days or the weekdays";
    return last == 'h' ? "Jenkins's H is not supported; choose a number" : NULL;
}

static bool parse_value(const struct field *field, struct text text, int *value, struct error *err)
{
    if (text.size == 0)
        return error_set(err, ERROR_SYNTAX,
                         "cron's %s lacks a value beside a comma, dash or slash; it takes %s",
                         field->name, field->values);
    *value = ascii_is_digit(text.data[0]) ? number_of(text) : named_value(field, text);
    if (*value >= field->low && *value <= field->high)
        return true;
    const char *advice = dialect_advice(text);
    if (advice)
        return error_set(err, ERROR_SYNTAX, "cron's %s is \"%s\": %s", field->name, EXCERPT(text),
                         advice);
    return error_set(err, *value < 0 ? ERROR_SYNTAX : ERROR_RANGE,
                     "cron's %s cannot be \"%s\"; it takes %s, with * , - and /", field->name,
                     EXCERPT(text), field->values);
}

static bool parse_range(const struct field *field, struct text text, bool stepped, int *low,
                        int *high, struct error *err)
{
    if (text_equal(text, TEXT("*"))) {
        *low = field->low;
        *high = field->high;
        return true;
    }
    struct text end = text;
    bool has_end = cut(&text, '-', &end);
    if (!parse_value(field, text, low, err) || !parse_value(field, end, high, err))
        return false;
    if (stepped && !has_end)
        return error_set(err, ERROR_SYNTAX,
                         "a step in cron's %s needs * or a range before it, such as %d-%d/...",
                         field->name, *low, field->high);
    if (field == &fields[WEEKDAY] && *high == 0 && *low > 0)
        *high = SUNDAY_AS_LAST;
    if (*low > *high)
        return error_set(err, ERROR_RANGE,
                         "cron's %s range %d-%d runs backwards; to wrap round, write %d-%d,%d-%d",
                         field->name, *low, *high, *low, field->high, field->low, *high);
    return true;
}

static bool parse_item(const struct field *field, struct text item, uint64_t *bits,
                       struct error *err)
{
    struct text step_text = TEXT("1");
    bool stepped = cut(&item, '/', &step_text);
    int low = 0, high = 0;
    if (!parse_range(field, item, stepped, &low, &high, err))
        return false;
    int step = number_of(step_text), step_max = field->high - field->low + 1;
    if (step < 1 || step > step_max)
        return error_set(
            err, step < 0 ? ERROR_SYNTAX : ERROR_RANGE,
            "the step in cron's %s is \"%s\", but must be 1-%d; for a longer period use "
            "every=, such as every=90m",
            field->name, EXCERPT(step_text), step_max);
    for (int value = low; value <= high; value += step)
        *bits |= UINT64_C(1) << value;
    return true;
}

static bool parse_field(const struct field *field, struct text list, uint64_t *bits,
                        struct error *err)
{
    for (bool more = true; more;) {
        struct text item = list;
        more = cut(&item, ',', &list);
        if (!parse_item(field, item, bits, err))
            return false;
    }
    return true;
}

/* Keeps the first words, and counts them all. */
static size_t split_words(struct text text, struct text words[FIELD_COUNT])
{
    size_t count = 0, start = 0;
    for (size_t i = 0; i <= text.size; i++) {
        if (i < text.size && text.data[i] != ' ' && text.data[i] != '\t')
            continue;
        if (i > start && count++ < FIELD_COUNT)
            words[count - 1] = (struct text){text.data + start, i - start};
        start = i + 1;
    }
    return count;
}

static bool expand_shorthand(struct text words[FIELD_COUNT], size_t count, struct error *err)
{
    if (text_equal_nocase(words[0], TEXT("@every")))
        return error_set(err, ERROR_SYNTAX, "in place of cron's @every, write every=90m");
    for (size_t i = 0; count == 1 && i < sizeof shorthands / sizeof *shorthands; i++) {
        if (text_equal_nocase(words[0], text_of(shorthands[i].name)))
            return split_words(text_of(shorthands[i].expression), words) == FIELD_COUNT;
    }
    return error_set(err, ERROR_SYNTAX,
                     "cron's shorthands are @hourly, @daily, @midnight, @weekly, @monthly, @yearly "
                     "and @annually, with nothing after them");
}

static bool find_fields(struct text expression, struct text words[FIELD_COUNT], struct error *err)
{
    size_t count = split_words(expression, words);
    if (count > 0 && words[0].data[0] == '@')
        return expand_shorthand(words, count, err);
    if (count > 0 && memmem(words[0].data, words[0].size, "TZ=", 3))
        return error_set(
            err, ERROR_SYNTAX,
            "the zone is an option of its own, as in cron=\"0 9 * * *\" tz=Asia/Tokyo");
    if (count == FIELD_COUNT)
        return true;
    return error_set(err, ERROR_SYNTAX, "cron takes five fields, not %zu: " FIVE_FIELDS "%s", count,
                     count > FIELD_COUNT ? ". There is none for seconds or years; for a period "
                                           "under a minute use every=, such as every=10s"
                                         : "");
}

/* Every date that exists falls on each weekday sooner or later. */
static bool can_fire(const struct cron *cron)
{
    static const int lengths_max[] = {0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int first_day = __builtin_ctz(cron->days);
    for (int month = 1; month <= 12; month++)
        if ((cron->months >> month & 1) && first_day <= lengths_max[month])
            return true;
    return cron->either_day;
}

bool cron_parse(struct text expression, struct cron *cron, struct error *err)
{
    if (expression.size > CRON_BYTES_MAX)
        return error_set(err, ERROR_TOO_BIG, "a cron expression is at most %d bytes, not %zu",
                         CRON_BYTES_MAX, expression.size);
    struct text words[FIELD_COUNT] = {0};
    if (!find_fields(expression, words, err))
        return false;
    uint64_t bits[FIELD_COUNT] = {0};
    for (int i = 0; i < FIELD_COUNT; i++)
        if (!parse_field(&fields[i], words[i], &bits[i], err))
            return false;

    *cron = (struct cron){
        .minutes = bits[MINUTE],
        .hours = (uint32_t)bits[HOUR],
        .days = (uint32_t)bits[DAY],
        .months = (uint16_t)bits[MONTH],
        .weekdays = (uint8_t)((bits[WEEKDAY] | bits[WEEKDAY] >> SUNDAY_AS_LAST) & 0x7f),
        .either_day = words[DAY].data[0] != '*' && words[WEEKDAY].data[0] != '*',
        .follows_clock = words[MINUTE].data[0] == '*' || words[HOUR].data[0] == '*',
    };
    return can_fire(cron) ||
           error_set(err, ERROR_RANGE,
                     "cron would never fire: month %s has no day %s; the fields are " FIVE_FIELDS,
                     EXCERPT(words[MONTH]), EXCERPT(words[DAY]));
}
