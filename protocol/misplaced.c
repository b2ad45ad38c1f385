#include "protocol/misplaced.h"

#include "protocol/names.h"
#include "protocol/times.h"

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

bool word_is_meridiem(struct text word)
{
    if (!char_take(&word, 'a') && !char_take(&word, 'p'))
        return false;
    return text_equal_nocase(word, TEXT("m")) || text_equal_nocase(word, TEXT(".m")) ||
           text_equal_nocase(word, TEXT(".m."));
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

bool date_end_check(struct text date, enum when_kind kind, struct text next, struct error *err)
{
    enum { HOUR_AT = sizeof "2027-03-01T" - 1 };
    bool meridiem = word_is_meridiem(next);
    if (!meridiem && (kind != WHEN_LOCAL || !word_is_zone(next)))
        return true;
    error_set(err, ERROR_SYNTAX,
              "'%s' would be taken as the payload, but it goes on with the time. If it is the "
              "payload, send it with bytes=; otherwise ",
              EXCERPT(next));
    if (!meridiem)
        return error_add(err, "name the zone in tz=, or end the time with Z or its offset");
    int64_t hour;
    number_read((struct text){date.data + HOUR_AT, 2}, &hour);
    return error_add(err, "write: %.*s%02d%s", HOUR_AT, date.data,
                     (int)hour % 12 + (char_take(&next, 'p') ? 12 : 0),
                     EXCERPT(text_after(date, HOUR_AT + 2)));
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
    struct when time;
    bool is_date = when_parse(when, &time, &(struct error){0}) && time.kind != WHEN_DELAY;
    if (!misplaced.delays || is_date || is_delay_with_units(when))
        error_add(err, "%.*s", TEXT_ARGS(when));
    for (size_t i = 0; i < misplaced.count && !is_date; i++) {
        struct text delay = misplaced.terms[i].whole;
        char_take(&delay, '+');
        if (misplaced.terms[i].kind == TERM_WORD)
            error_add(err, "%.*s", TEXT_ARGS(delay));
    }
    return error_add(err, "%.*s", TEXT_ARGS(text_cut(misplaced.rest, LINE_BYTES_MAX)));
}
