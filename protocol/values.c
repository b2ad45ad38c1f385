#include "protocol/commands.h"
#include "protocol/names.h"
#include "protocol/times.h"
#include "protocol/words.h"

#include <inttypes.h>
#include <sys/param.h>

static bool number_parse(const struct option_spec *spec, struct text text, int64_t *number,
                         struct error *err)
{
    struct text digits = text;
    bool negative = char_take(&digits, '-');
    bool whole = number_read(digits, number);
    *number = negative ? -*number : *number;
    if (whole && (!negative || spec->min < 0) && *number >= spec->min && *number <= spec->max)
        return true;
    error_set(err, whole ? ERROR_RANGE : ERROR_SYNTAX, "%s is a whole number from %" PRId64,
              spec->name.data, spec->min);
    if (spec->max < INT64_MAX)
        error_add(err, " to %" PRId64, spec->max);
    return error_add(err, ", not '%s'", EXCERPT(text));
}

/* Say whose value an error is about. */
static bool refuse_for(const struct option_spec *spec, struct error *err)
{
    struct error cause = *err;
    return error_set(err, cause.code, "%s: %s", spec->name.data, cause.message);
}

static bool span_parse(const struct option_spec *spec, struct text text, int64_t *us,
                       struct error *err)
{
    if (!duration_parse_for(text, spec->min, spec->max, us, err))
        return refuse_for(spec, err);
    if (*us >= spec->min && *us <= spec->max)
        return true;
    char bound[DURATION_TEXT_MAX];
    duration_format(bound, *us < spec->min ? spec->min : spec->max);
    return error_set(err, ERROR_RANGE, "%s is at %s %s, not '%s'", spec->name.data,
                     *us < spec->min ? "least" : "most", bound, EXCERPT(text));
}

static struct text item_take(struct text *list)
{
    const char *comma = memchr(list->data, ',', list->size);
    struct text item = {list->data, comma ? (size_t)(comma - list->data) : list->size};
    *list = blanks_skip(text_after(*list, item.size + (comma != NULL)));
    return item;
}

size_t durations_count(struct text durations)
{
    size_t count = 0;
    for (; durations.size; count++)
        item_take(&durations);
    return count;
}

int64_t durations_at(struct text durations, size_t place)
{
    struct text item = item_take(&durations);
    for (; place && durations.size; place--)
        item = item_take(&durations);
    int64_t us = 0;
    struct error err;
    return duration_parse(item, &us, &err) ? us : 0;
}

/* The default ceiling must not cut short a longer backoff that a user asked for. */
int64_t default_max_backoff_us(struct text backoff)
{
    int64_t first_us = backoff.size ? durations_at(backoff, 0) : 0;
    return MAX(first_us, MAX_BACKOFF_US_DEFAULT);
}

static bool durations_check(const struct option_spec *spec, struct text text, struct error *err)
{
    if (text.size > BACKOFF_BYTES_MAX)
        return error_set(err, ERROR_TOO_BIG, "%s is at most %d bytes; its last wait repeats",
                         spec->name.data, BACKOFF_BYTES_MAX);
    if (text.data[text.size - 1] == ',')
        return error_set(err, ERROR_SYNTAX, "%s ends in a comma; write it as in %s=15s,30s,3m",
                         spec->name.data, spec->name.data);
    for (int64_t us; text.size;)
        if (!span_parse(spec, item_take(&text), &us, err))
            return false;
    return true;
}

static bool instant_parse(const struct option_spec *spec, struct text text, int64_t *us,
                          struct error *err)
{
    struct when when;
    if (!when_parse(text, &when, err))
        return refuse_for(spec, err);
    *us = when.us;
    return when.kind == WHEN_INSTANT ||
           error_set(err, ERROR_SYNTAX, "%s is an absolute time such as %s, not '%s'",
                     spec->name.data, spec->example, EXCERPT(text));
}

static bool keyword_parse(const struct option_spec *spec, struct text text, int64_t *index,
                          struct error *err)
{
    for (*index = 0; spec->keywords[*index]; ++*index)
        if (text_equal_nocase(text, text_of(spec->keywords[*index])))
            return true;
    error_set(err, ERROR_SYNTAX, "%s is %s", spec->name.data, spec->keywords[0]);
    for (const char *const *word = spec->keywords + 1; *word; word++)
        error_add(err, "%s%s", word[1] ? ", " : " or ", *word);
    error_add(err, ", not '%s'", EXCERPT(text));
    const char *meant = nearest_word(text, spec->keywords);
    return meant && error_add(err, "; did you mean %s=%s?", spec->name.data, meant);
}

static bool text_check(const struct option_spec *spec, struct text text, struct error *err)
{
    if (spec->check)
        return spec->check(text, err);
    if (text.size > (size_t)spec->max)
        return error_set(err, ERROR_TOO_BIG,
                         "%s is at most %" PRId64 " bytes, and this one has %zu", spec->name.data,
                         spec->max, text.size);
    if (!text_is_utf8(text) || (text.size && memchr(text.data, '\0', text.size)))
        return error_set(err, ERROR_SYNTAX, "%s is UTF-8 with no NUL, and '%s' is not",
                         spec->name.data, EXCERPT(text));
    return true;
}

bool option_parse(enum option_name option, struct text text, union value *value, struct error *err)
{
    const struct option_spec *spec = &option_specs[option];
    bool may_be_empty = spec->kind == KIND_TEXT && !spec->check && spec->min == 0;
    if (!text.size && !may_be_empty)
        return error_set(err, ERROR_SYNTAX, "%s= needs a value straight after it, as in %s=%s",
                         spec->name.data, spec->name.data, spec->example);
    switch (spec->kind) {
    case KIND_NUMBER:
        return number_parse(spec, text, &value->number, err);
    case KIND_DURATION:
        return span_parse(spec, text, &value->number, err);
    case KIND_INSTANT:
        return instant_parse(spec, text, &value->number, err);
    case KIND_DURATIONS:
        value->text = text;
        return durations_check(spec, text, err);
    case KIND_WHEN:
        return when_parse(text, &value->when, err) || refuse_for(spec, err);
    case KIND_RATE:
        return rate_parse(text, &value->rate, err);
    case KIND_KEYWORD:
        return keyword_parse(spec, text, &value->number, err);
    case KIND_TEXT:
        break;
    }
    value->text = text;
    /* A NACK must not fail over its reason, which is cut and repaired instead. */
    return option == OPTION_REASON || text_check(spec, text, err);
}
