/* Where the schedulers' cron dialects disagree, an expression is refused with a clear spelling. */

#include "daemon/calendar/cron_dialects.h"

#include "protocol/dates.h"
#include "protocol/words.h"

enum { WORDS_MAX = FIELD_COUNT + 1, QUARTZ_SUNDAY = 1 };

static bool is_unset(struct text word)
{
    return text_equal(word, TEXT("?"));
}

static bool is_any(struct text word)
{
    return is_unset(word) || text_equal(word, TEXT("*"));
}

/* The number of a weekday, and not one that follows # or /. */
static bool is_weekday_at(struct text word, size_t at)
{
    return ascii_is_digit(word.data[at]) &&
           (at == 0 || word.data[at - 1] == ',' || word.data[at - 1] == '-');
}

static void add_words(struct error *err, const struct text *words, size_t count)
{
    error_add(err, "cron=\"");
    for (size_t i = 0; i < count; i++)
        error_add(err, "%.*s ", TEXT_ARGS(words[i]));
}

/* These fields, with names for the weekdays in the last, where Sunday has the number `sunday`. */
static bool add_with_names(struct error *err, const struct text *words, size_t count, int sunday)
{
    add_words(err, words, count - 1);
    struct text word = words[count - 1];
    for (size_t at = 0; at < word.size; at++) {
        int64_t number;
        struct text rest = text_after(word, at);
        if (is_weekday_at(word, at) && number_take(&rest, &number) && number <= 7) {
            error_add(err, "%.3s", weekday_names[(number + 7 - sunday) % 7]);
            at = word.size - rest.size - 1;
        } else {
            error_add(err, "%c", word.data[at]);
        }
    }
    return error_add(err, "\"");
}

static bool refuse_year(const struct text *words, size_t count, int sunday, struct error *err)
{
    error_set(err, ERROR_SYNTAX, "cron has no field for the year, as AWS and Quartz have; write ");
    add_with_names(err, words, count - 1, sunday);
    return !is_any(words[count - 1]) &&
           error_add(err, ", and bound the years with the job's time and until=");
}

bool cron_split(struct text expression, struct text words[FIELD_COUNT], bool *has_seconds,
                struct error *err)
{
    if (text_starts_with(expression, TEXT("cron(")) && expression.data[expression.size - 1] == ')')
        expression =
            (struct text){expression.data + strlen("cron("), expression.size - strlen("cron()")};
    struct text found[WORDS_MAX];
    size_t count = 0;
    for (struct text word; (word = word_take(&expression)).size; count++)
        if (count < WORDS_MAX)
            found[count] = word;
    if (count < FIELD_COUNT - 1 || count > WORDS_MAX)
        return error_set(err, ERROR_SYNTAX, "cron takes five or six fields, not %zu: " CRON_FIELDS,
                         count);
    *has_seconds = count == FIELD_COUNT;
    /* AWS's six start with the minute, and one of their day fields is a ?. */
    if (*has_seconds && (is_unset(found[DAY - 1]) || is_unset(found[WEEKDAY - 1])))
        return refuse_year(found, count, QUARTZ_SUNDAY, err);
    if (count == WORDS_MAX)
        return refuse_year(found, count, is_unset(found[DAY]) ? QUARTZ_SUNDAY : 0, err);
    words[SECOND] = TEXT("0");
    memcpy(words + FIELD_COUNT - count, found, count * sizeof *found);
    return true;
}

static bool refuse_both_days(const struct text words[FIELD_COUNT], struct error *err)
{
    error_set(err, ERROR_SYNTAX,
              "with six fields, some schedulers fire when either day field matches, and others "
              "when both do. Write ? in one of them; fri#2 is a month's second Friday");
    if (!text_equal(words[SECOND], TEXT("0")) || words[DAY].data[0] == '*' ||
        words[WEEKDAY].data[0] == '*')
        return false;
    error_add(err, ". For either, write ");
    return add_with_names(err, words + 1, FIELD_COUNT - 1, 0);
}

/* A step with no end of its own, as in mon/2, depends on where a scheduler's week ends. */
static bool has_open_step(struct text word)
{
    bool has_end = false;
    for (size_t at = 0; at < word.size; at++) {
        if (word.data[at] == '/' && !has_end)
            return true;
        has_end = word.data[at] == '-' || (has_end && word.data[at] != ',');
    }
    return false;
}

static bool refuse_open_step(const struct text words[FIELD_COUNT], uint64_t weekdays,
                             struct error *err)
{
    error_set(err, ERROR_SYNTAX,
              "with six fields, schedulers count a step of weekdays from different days; name the "
              "days, as in ");
    add_words(err, words, WEEKDAY);
    for (weekdays &= 0x7f; weekdays; weekdays &= weekdays - 1)
        error_add(err, "%.3s%c", weekday_names[__builtin_ctzll(weekdays)],
                  weekdays & (weekdays - 1) ? ',' : '"');
    return false;
}

bool cron_check_six_fields(const struct text words[FIELD_COUNT], uint64_t weekdays,
                           struct error *err)
{
    struct text word = words[WEEKDAY];
    if (!is_any(words[DAY]) && !is_any(word))
        return refuse_both_days(words, err);
    if (has_open_step(word) && !text_equal(word, TEXT("*/1")))
        return refuse_open_step(words, weekdays, err);
    bool has_number = false, has_zero = false;
    for (size_t at = 0; at < word.size; at++) {
        has_number |= is_weekday_at(word, at);
        has_zero |= is_weekday_at(word, at) && word.data[at] == '0';
    }
    if (!has_number || !is_unset(words[DAY]))
        return true;
    error_set(err, ERROR_SYNTAX,
              "beside ?, weekday 1 is Sunday in Quartz but Monday in Spring and cron; write ");
    if (!has_zero) {
        add_with_names(err, words, FIELD_COUNT, QUARTZ_SUNDAY);
        error_add(err, " for Quartz's meaning, or else ");
    }
    return add_with_names(err, words, FIELD_COUNT, 0);
}
