#include "client/cli/commands/local_time.h"

#include "client/cli/output/output.h"
#include "protocol/dates.h"
#include "protocol/misplaced.h"
#include "protocol/time_advice.h"
#include "protocol/times.h"

#include <stdio.h>
#include <time.h>

enum { DAY_S = 86400 };

static long offset_at(time_t instant)
{
    struct tm local;
    return localtime_r(&instant, &local) ? local.tm_gmtoff : 0;
}

/* The instants, earlier first, at which clocks show `shown`: none in a gap, two in a repeat. */
static size_t instants_of(time_t shown, time_t found[2])
{
    long offsets[] = {offset_at(shown - DAY_S), offset_at(shown + DAY_S)};
    size_t count = 0;
    for (size_t i = 0; i < 2; i++)
        if (offset_at(shown - offsets[i]) == offsets[i] && (i == 0 || offsets[0] != offsets[1]))
            found[count++] = shown - offsets[i];
    return count;
}

static void format_with_offset(char when[WHEN_TEXT_MAX], time_t instant)
{
    struct tm local;
    size_t size = strftime(when, WHEN_TEXT_MAX, "%FT%T%z", localtime_r(&instant, &local));
    memmove(when + size - 1, when + size - 2, 3);
    when[size - 2] = ':';
}

static bool resolve(int64_t shown_us, char when[WHEN_TEXT_MAX], struct error *err)
{
    time_t found[2], shown = shown_us / US_PER_S;
    size_t count = instants_of(shown, found);
    if (count == 0) {
        instant_format(when, shown_us);
        return error_set(err, ERROR_RANGE, "the clocks here skip %.*s: give another time",
                         (int)strlen(when) - 1, when);
    }
    instant_format(when, shown_us + (found[0] - shown) * US_PER_S);
    if (count == 1)
        return true;
    char second[WHEN_TEXT_MAX];
    format_with_offset(when, found[0]);
    format_with_offset(second, found[1]);
    return error_set(err, ERROR_RANGE, "the clocks here show that time twice: give %s or %s", when,
                     second);
}

bool local_time_translate(struct text typed, int64_t now_us, bool has_zone,
                          char when[WHEN_TEXT_MAX], struct error *err)
{
    struct when parsed;
    struct text zone;
    if (snprintf(when, WHEN_TEXT_MAX, "%.*s", TEXT_ARGS(typed)) >= WHEN_TEXT_MAX)
        return error_set(err, ERROR_SYNTAX, "that is too long for a time, such as 30m or 09:00");
    if (!when_parse_with_zone(typed, &parsed, &zone, err))
        return false;
    if (!when_needs_zone(parsed) || has_zone || zone.size)
        return true;
    tzset();
    return resolve(when_local_us(parsed, now_us + offset_at(now_us / US_PER_S) * US_PER_S), when,
                   err);
}

static bool is_time(struct text typed, struct when *when)
{
    return when_parse_with_zone(typed, when, &(struct text){0}, &(struct error){0});
}

static bool is_surely_payload(const struct invocation *invocation, char **word)
{
    return is_after_dashes(invocation, word) && !word[1] && !ascii_is_digit(**word);
}

/* Whether `word` completes a time that could do without it, as "pm" does "9:00". */
static bool completes(struct text typed, struct when when, struct text word)
{
    if (word_is_meridiem(word))
        return when.kind != WHEN_DELAY && typed.data[0] != '@';
    return when.kind == WHEN_TIME_OF_DAY && word_is_relative_day(word);
}

/* Join the fewest words that make a time, or else take the first alone. Returns their number. */
static size_t join_words(const struct invocation *invocation, char **words, struct buffer *typed)
{
    bool was_time = false;
    for (size_t count = 1;; count++) {
        buffer_printf(typed, "%s%s", count > 1 ? " " : "", words[count - 1]);
        struct when when;
        bool is_whole = is_time(buffer_text(typed), &when);
        bool has_more = words[count] && !is_surely_payload(invocation, words + count);
        if (is_whole ? !has_more || !completes(buffer_text(typed), when, text_of(words[count]))
                     : was_time)
            return count;
        was_time = is_whole;
        if (!has_more || count == WHEN_WORDS_MAX)
            break;
    }
    /* The error is then about "2027-02-30 09:00", or about "30" in "30 hello". */
    size_t next = words[1] && text_equal_nocase(text_of(words[1]), TEXT("at")) ? 2 : 1;
    size_t count = words[next] && ascii_is_digit(*words[next]) ? next + 1 : 1;
    typed->end = typed->start;
    for (size_t i = 0; i < count; i++)
        buffer_printf(typed, "%s%s", i ? " " : "", words[i]);
    return count;
}

/* Whether `word` may have been meant as part of the time, and was not read so. */
static bool may_go_on(struct text typed, struct text word)
{
    struct when when;
    is_time(typed, &when);
    /* "1day 00:30:00" and "2d 09:00" */
    return word_goes_on_with(when, word) ||
           (when.kind == WHEN_DELAY && when.us &&
            (text_equal_nocase(word, TEXT("ago")) ||
             (when.us % US_PER_DAY == 0 && clock_reading_parse(word, &(int64_t){0}))));
}

/* The "30 minutes" of "1 hour 30 minutes". */
static bool starts_another_delay(char **words)
{
    char joined[WHEN_TEXT_MAX];
    return words[1] && ascii_is_digit(**words) &&
           snprintf(joined, sizeof joined, "%s%s", words[0], words[1]) < WHEN_TEXT_MAX &&
           is_delay_with_units(text_of(joined));
}

bool local_time_take(const struct invocation *invocation, char ***words, char when[WHEN_TEXT_MAX])
{
    struct buffer typed = {0};
    *words += join_words(invocation, *words, &typed);
    struct error err;
    bool understood = local_time_translate(buffer_text(&typed), time(NULL) * US_PER_S,
                                           invocation->options[OPTION_TZ], when, &err);
    if (!understood) {
        complain(EXIT_USAGE, "%s", err.message);
        fputs("Times look like 1h30m, 09:00, 5pm, tomorrow 09:00 or 2027-03-01 09:00.\n", stderr);
    } else if (**words && !is_after_dashes(invocation, *words) &&
               (may_go_on(buffer_text(&typed), text_of(**words)) || starts_another_delay(*words))) {
        understood = false;
        complain(EXIT_USAGE,
                 "'%s' is not read as part of the time. If it is, put the whole time in quotes; if "
                 "it is the payload, put -- before it",
                 **words);
    }
    buffer_deinit(&typed);
    return understood;
}

bool local_time_translate_options(struct invocation *invocation,
                                  char times[OPTION_COUNT][WHEN_TEXT_MAX])
{
    const char *zone = invocation->options[OPTION_TZ];
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const char *typed = invocation->options[i];
        if (option_specs[i].kind != KIND_WHEN || !typed || !*typed)
            continue;
        struct error err;
        int64_t now_us = time(NULL) * US_PER_S;
        /* In history, 09:00 is the last time that the clocks showed it, and not the next. */
        struct when when;
        if (invocation->verb == VERB_HISTORY && when_parse(text_of(typed), &when, &err) &&
            when.kind == WHEN_TIME_OF_DAY)
            now_us -= 86400 * US_PER_S;
        if (!local_time_translate(text_of(typed), now_us, zone && *zone, times[i], &err)) {
            complain(EXIT_USAGE, "--%s: %s", option_specs[i].name.data, err.message);
            return false;
        }
        invocation->options[i] = times[i];
    }
    return true;
}
