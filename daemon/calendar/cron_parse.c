/* A cron expression, from text to bits: Vixie's five fields, with Quartz's additions. */

#include "daemon/calendar/cron_dialects.h"
#include "protocol/dates.h"
#include "protocol/names.h"
#include "protocol/words.h"

enum { SUNDAY_AS_LAST = 7, NUMBER_MAX = 99999, DAYS_BEFORE_LAST_MAX = 30 };

/* A copy of seven bits for each of a month's five weeks. */
#define EVERY_WEEK UINT64_C(0x10204081)

static const struct field {
    const char *name, *values;
    int low, high;
    int (*named)(struct text); /* from `low` up */
} fields[FIELD_COUNT] = {
    [SECOND] = {"second", "0-59", 0, 59, NULL},
    [MINUTE] = {"minute", "0-59", 0, 59, NULL},
    [HOUR] = {"hour", "0-23", 0, 23, NULL},
    [DAY] = {"day", "1-31, L, L-3, LW or 15W", 1, 31, NULL},
    [MONTH] = {"month", "1-12 or jan-dec", 1, 12, month_named},
    [WEEKDAY] = {"weekday", "0-7, sun-sat, friL or fri#2", 0, SUNDAY_AS_LAST, weekday_named},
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

/* Take `letter`, given in lower case, off the end of a text that has more. */
static bool last_take(struct text *text, char letter)
{
    bool found = text->size > 1 && ascii_lower(text->data[text->size - 1]) == letter;
    text->size -= found;
    return found;
}

/* -1 if it is not one. */
static int number_of(struct text text)
{
    int64_t number;
    return !number_read(text, &number) ? -1 : number < NUMBER_MAX ? (int)number : NUMBER_MAX;
}

static bool parse_value(const struct field *field, struct text text, int *value, struct error *err)
{
    if (text.size == 0)
        return error_set(err, ERROR_SYNTAX,
                         "cron's %s lacks a value beside a comma, dash or slash; it takes %s",
                         field->name, field->values);
    int named = field->named ? field->named(text) : -1;
    *value = named >= 0 ? field->low + named : number_of(text);
    if (*value >= field->low && *value <= field->high)
        return true;
    if (text_equal(text, TEXT("H")) || text_starts_with(text, TEXT("H(")))
        return error_set(
            err, ERROR_SYNTAX,
            "cron's %s is Jenkins's H; choose a number, and spread jobs with jitter=", field->name);
    return error_set(err, *value < 0 ? ERROR_SYNTAX : ERROR_RANGE,
                     "cron's %s cannot be \"%s\"; it takes %s, with * , - and /", field->name,
                     EXCERPT(text), field->values);
}

static int period_of(const struct field *field)
{
    return field == &fields[WEEKDAY] ? 7 : field->high - field->low + 1;
}

/* Where it wraps round, `high` goes on counting past the field's end. */
static bool parse_range(const struct field *field, struct text text, bool stepped, int *low,
                        int *high, struct error *err)
{
    *low = field->low;
    *high = field->high;
    if (text_equal(text, TEXT("*")))
        return true;
    struct text end = text;
    bool has_end = cut(&text, '-', &end);
    if (!parse_value(field, text, low, err) ||
        ((has_end || !stepped) && !parse_value(field, end, high, err)))
        return false;
    if (*low > *high)
        *high += period_of(field);
    return true;
}

static bool parse_values(const struct field *field, struct text item, uint64_t *bits,
                         struct error *err)
{
    struct text step_text = TEXT("1");
    bool stepped = cut(&item, '/', &step_text);
    int low, high;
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
        *bits |= UINT64_C(1) << (field->low + (value - field->low) % period_of(field));
    return true;
}

/* What has been read so far. */
struct bits {
    uint64_t fields[FIELD_COUNT];
    uint32_t last_days, workdays;
};

static bool parse_day(struct text item, struct bits *bits, struct error *err)
{
    struct text rest = item;
    int day = 0;
    if (text_equal_nocase(item, TEXT("LW")) || (!char_take(&rest, 'l') && last_take(&rest, 'w'))) {
        if (rest.size < item.size && !parse_value(&fields[DAY], rest, &day, err))
            return false;
        bits->workdays |= UINT32_C(1) << day;
        return true;
    }
    if (rest.size == item.size)
        return parse_values(&fields[DAY], item, &bits->fields[DAY], err);
    int before = !rest.size ? 0 : char_take(&rest, '-') ? number_of(rest) : -1;
    if (before < 0 || before > DAYS_BEFORE_LAST_MAX)
        return error_set(err, before < 0 ? ERROR_SYNTAX : ERROR_RANGE,
                         "cron's day cannot be \"%s\"; L is a month's last day, L-1 to L-%d are "
                         "those before it, and LW is its last of Monday to Friday",
                         EXCERPT(item), DAYS_BEFORE_LAST_MAX);
    bits->last_days |= UINT32_C(1) << before;
    return true;
}

static bool parse_weekday(struct text item, uint64_t *bits, struct error *err)
{
    struct text week_text;
    int week = CRON_LAST_WEEK, weekday = 0;
    if (cut(&item, '#', &week_text)) {
        week = number_of(week_text) - 1;
        if (week < 0 || week >= CRON_LAST_WEEK)
            return error_set(err, ERROR_RANGE,
                             "cron's # takes 1-5, not \"%s\": fri#2 is a month's second Friday, "
                             "and friL its last",
                             EXCERPT(week_text));
    } else if (month_named(item) >= 0 || !last_take(&item, 'l')) { /* jul is not ju's last */
        uint64_t weekdays = 0;
        bool parsed = parse_values(&fields[WEEKDAY], item, &weekdays, err);
        *bits |= weekdays * EVERY_WEEK;
        return parsed;
    }
    if (!parse_value(&fields[WEEKDAY], item, &weekday, err))
        return false;
    *bits |= UINT64_C(1) << (week * 7 + weekday % 7);
    return true;
}

static bool parse_field(int field, struct text list, struct bits *bits, struct error *err)
{
    if ((field == DAY || field == WEEKDAY) && text_equal(list, TEXT("?")))
        list = TEXT("*");
    for (bool more = true; more;) {
        struct text item = list;
        more = cut(&item, ',', &list);
        if (!(field == DAY       ? parse_day(item, bits, err)
              : field == WEEKDAY ? parse_weekday(item, &bits->fields[WEEKDAY], err)
                                 : parse_values(&fields[field], item, &bits->fields[field], err)))
            return false;
    }
    return true;
}

static bool expand_shorthand(struct text *expression, struct error *err)
{
    struct text rest = *expression, word = word_take(&rest);
    if (text_equal_nocase(word, TEXT("@every")) || text_starts_with(word, TEXT("rate(")))
        return error_set(err, ERROR_SYNTAX, "a fixed interval is no cron; write every=90m");
    if (!text_starts_with(word, TEXT("@")))
        return true;
    for (size_t i = 0; !word_peek(rest).size && i < sizeof shorthands / sizeof *shorthands; i++) {
        if (text_equal_nocase(word, text_of(shorthands[i].name))) {
            *expression = text_of(shorthands[i].expression);
            return true;
        }
    }
    return error_set(err, ERROR_SYNTAX,
                     "cron's shorthands are @hourly, @daily, @midnight, @weekly, @monthly, @yearly "
                     "and @annually, with nothing after them");
}

/* Each month starts on each weekday sooner or later, in leap years and in others. */
static bool can_fire(const struct cron *cron)
{
    enum { A_LEAP_YEAR = 2028 };
    for (int month = 1; month <= 12; month++)
        for (int kind = 0; kind < 2 * 7 && cron->months >> month & 1; kind++)
            if (cron_days_of_month(cron, kind % 7, month_length(A_LEAP_YEAR + kind / 7, month)))
                return true;
    return false;
}

static bool starts_wild(struct text word)
{
    return word.data[0] == '*' || word.data[0] == '?';
}

/* 0/15 is how Quartz writes a star with a step. */
static bool is_periodic(struct text word)
{
    return starts_wild(word) || (digits_take(&word).size && char_take(&word, '/'));
}

bool cron_parse(struct text expression, struct cron *cron, struct error *err)
{
    if (expression.size > CRON_BYTES_MAX)
        return error_set(err, ERROR_TOO_BIG, "a cron expression is at most %d bytes, not %zu",
                         CRON_BYTES_MAX, expression.size);
    struct text words[FIELD_COUNT] = {0};
    bool has_seconds;
    if (!expand_shorthand(&expression, err) || !cron_split(expression, words, &has_seconds, err))
        return false;
    struct bits bits = {0};
    for (int field = 0; field < FIELD_COUNT; field++)
        if (!parse_field(field, words[field], &bits, err))
            return has_seconds && error_add(err, ". Six fields start with the second");
    if (has_seconds && !cron_check_six_fields(words, bits.fields[WEEKDAY], err))
        return false;

    *cron = (struct cron){
        .seconds = bits.fields[SECOND],
        .minutes = bits.fields[MINUTE],
        .hours = (uint32_t)bits.fields[HOUR],
        .days = (uint32_t)bits.fields[DAY],
        .last_days = bits.last_days,
        .workdays = bits.workdays,
        .months = (uint16_t)bits.fields[MONTH],
        .weekdays = bits.fields[WEEKDAY],
        .either_day = !starts_wild(words[DAY]) && !starts_wild(words[WEEKDAY]),
        .follows_clock = is_periodic(words[MINUTE]) || is_periodic(words[HOUR]),
    };
    return can_fire(cron) ||
           error_set(err, ERROR_RANGE,
                     "cron would never fire: month %s has no day %s on weekday %s; the fields "
                     "are " CRON_FIELDS,
                     EXCERPT(words[MONTH]), EXCERPT(words[DAY]), EXCERPT(words[WEEKDAY]));
}
