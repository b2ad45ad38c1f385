#include "protocol/misplaced.h"

#include "protocol/dates.h"
#include "protocol/names.h"
#include "protocol/times.h"

#include <stdio.h>
#include <sys/param.h>

/* More than a message can show. */
enum { TERMS_SHOWN_MAX = 64 };

bool term_is_misplaced(const struct term *term, uint64_t options)
{
    return term->kind == TERM_WORD ? is_delay_with_units(term->whole)
                                   : option_named(term->name, options) < OPTION_COUNT;
}

bool payload_is_misplaced(struct text payload, uint64_t options)
{
    /* The first word may be a megabyte long, and its start mostly shows that it is neither. */
    payload = blanks_skip(payload);
    if (!payload.size || (!delay_may_start(payload.data[0]) &&
                          !memchr(payload.data, '=', MIN(payload.size, OPTION_NAME_BYTES_MAX + 1))))
        return false;
    struct term term;
    term_take(&payload, &term);
    return term_is_misplaced(&term, options);
}

bool word_is_among(struct text word, struct text words)
{
    while (words.size)
        if (text_equal(word, word_take(&words)))
            return true;
    return false;
}

/* "+8", "-05", "+0530" or "+05:30". A telephone number is longer. */
static bool is_offset(struct text word)
{
    if (!char_take(&word, '+') && !char_take(&word, '-'))
        return false;
    size_t digits = digits_take(&word).size;
    if (char_take(&word, ':'))
        return digits && digits <= 2 && digits_take(&word).size == 2 && !word.size;
    return digits && digits != 3 && digits <= 4 && !word.size;
}

bool word_is_zone(struct text word)
{
    if (word.size > ZONE_BYTES_MAX)
        return false;
    const char *slash = memchr(word.data, '/', word.size);
    if (slash)
        return word_is_among(
            (struct text){word.data, (size_t)(slash - word.data)},
            TEXT("Africa America Asia Atlantic Australia Etc Europe Indian Pacific US"));
    struct text start = {word.data, MIN(word.size, strlen("UTC"))};
    if (text_equal_nocase(start, TEXT("UTC")) || text_equal_nocase(start, TEXT("GMT")))
        return word.size == start.size || is_offset(text_after(word, start.size));
    return is_offset(word) ||
           (word.size <= strlen("CEST") &&
            word_is_among(
                word, TEXT("Z ET EST EDT CT CST CDT MT MST MDT PT PST PDT BST CET CEST EET EEST "
                           "MSK IST SGT HKT JST KST AEST AEDT NZST NZDT")));
}

static bool word_is_part_of_day(struct text word)
{
    for (struct text parts = TEXT("tonight night morning afternoon evening"); parts.size;)
        if (text_equal_nocase(word, word_take(&parts)))
            return true;
    return false;
}

bool word_goes_on_with(struct when when, struct text word)
{
    if (when_needs_zone(when) && word_is_zone(word))
        return true;
    if (when.kind == WHEN_FROM_TODAY)
        return word_is_part_of_day(word);
    return when.kind == WHEN_TIME_OF_DAY &&
           (word_is_relative_day(word) || weekday_named(word) >= 0 ||
            (word.size == strlen("2027-03-01") && word.data[4] == '-' && date_may_start(word)) ||
            word_is_part_of_day(word) || text_equal_nocase(word, TEXT("yesterday")));
}

__attribute__((noinline)) bool date_end_check(struct text date, struct when when, struct text next,
                                              struct error *err)
{
    if (!word_is_meridiem(next) && !word_goes_on_with(when, next))
        return true;
    error_set(err, ERROR_SYNTAX,
              "'%s' would be taken as the payload, but it goes on with the time. If it is the "
              "payload, send it with bytes=; otherwise ",
              EXCERPT(next));
    struct text inside = when_word_finish(&date, &TEXT(""));
    char joined[ERROR_BYTES_MAX];
    snprintf(joined, sizeof joined, "%.*s %.*s", TEXT_ARGS(inside), TEXT_ARGS(next));
    if (when_parse_with_zone(text_of(joined), &when, &inside, &(struct error){0}))
        return error_add(err, "write: \"%s\"", joined);
    return error_add(err, "write the time like 2027-03-01T21:00, with its zone in tz= or ended by "
                          "Z or its offset");
}

struct misplaced {
    struct term terms[TERMS_SHOWN_MAX];
    size_t count, delays;
    struct text rest;
};

static void gather_misplaced(struct misplaced *misplaced, uint64_t options)
{
    for (; misplaced->count < TERMS_SHOWN_MAX; misplaced->count++) {
        struct term *term = &misplaced->terms[misplaced->count];
        struct text after = misplaced->rest;
        term_take(&after, term);
        if (!term_is_misplaced(term, options))
            break;
        misplaced->delays += term->kind == TERM_WORD;
        misplaced->rest = after;
    }
}

bool refuse_misplaced(struct error *err, struct text line, struct text when, uint64_t options)
{
    struct text head = {line.data, (size_t)(when.data - line.data)};
    struct misplaced misplaced = {.rest = text_after(line, head.size + when.size)};
    gather_misplaced(&misplaced, options);
    bool is_option = misplaced.terms[0].kind != TERM_WORD;
    error_set(err, ERROR_SYNTAX,
              "'%s' would be taken as the payload, but %s. If it is the payload, send it with "
              "bytes=; otherwise write: ",
              EXCERPT(misplaced.terms[0].whole),
              is_option ? "options stand before the time" : "a time is one word");

    for (struct text word; (word = word_take(&head)).size;)
        error_add(err, "%.*s ", TEXT_ARGS(word));
    for (size_t i = 0; i < misplaced.count; i++)
        if (misplaced.terms[i].kind != TERM_WORD)
            error_add(err, "%.*s ", TEXT_ARGS(misplaced.terms[i].whole));
    /* Delays add up, and "now" adds nothing; a delay cannot be added to a date. */
    bool adds_up = is_delay_with_units(when) || text_equal_nocase(when, TEXT("now")) ||
                   text_equal(when, TEXT("0"));
    if (!misplaced.delays || !adds_up || is_delay_with_units(when))
        error_add(err, "%.*s", TEXT_ARGS(when));
    for (size_t i = 0; i < misplaced.count && adds_up; i++) {
        struct text delay = misplaced.terms[i].whole;
        char_take(&delay, '+');
        if (misplaced.terms[i].kind == TERM_WORD)
            error_add(err, "%.*s", TEXT_ARGS(delay));
    }
    return error_add(err, "%.*s", TEXT_ARGS(text_cut(misplaced.rest, LINE_BYTES_MAX)));
}
