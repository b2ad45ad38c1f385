#include "protocol/slips.h"

#include "protocol/names.h"
#include "protocol/times.h"

#include <sys/param.h>

/* More than a message can show. */
enum { SLIPS_SHOWN_MAX = 64 };

bool term_is_slip(const struct term *term, uint32_t options)
{
    return term->kind == TERM_WORD ? is_delay_with_units(term->whole)
                                   : option_named(term->name, options) < OPTION_COUNT;
}

bool payload_is_slip(struct text payload, uint32_t options)
{
    /* The first word may be a megabyte long, and its start mostly shows that it is neither. */
    payload = blanks_skip(payload);
    if (!payload.size || (!delay_may_start(payload.data[0]) &&
                          !memchr(payload.data, '=', MIN(payload.size, OPTION_NAME_BYTES_MAX + 1))))
        return false;
    struct term term;
    term_take(&payload, &term);
    return term_is_slip(&term, options);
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

bool date_end_check(struct text date, enum when_kind kind, struct text next,
                    struct refusal *refusal)
{
    enum { HOUR_AT = sizeof "2027-03-01T" - 1 };
    bool meridiem = word_is_meridiem(next);
    if (!meridiem && (kind != WHEN_LOCAL || !word_is_zone(next)))
        return true;
    refuse(refusal, ERROR_SYNTAX,
           "'%s' would be taken as the payload, but it goes on with the time. If it is the "
           "payload, send it with bytes=; otherwise ",
           EXCERPT(next));
    if (!meridiem)
        return refusal_add(refusal, "name the zone in tz=, or end the time with Z or its offset");
    int64_t hour;
    number_read((struct text){date.data + HOUR_AT, 2}, &hour);
    return refusal_add(refusal, "write: %.*s%02d%s", HOUR_AT, date.data,
                       (int)hour % 12 + (char_take(&next, 'p') ? 12 : 0),
                       EXCERPT(text_after(date, HOUR_AT + 2)));
}

struct slips {
    struct term terms[SLIPS_SHOWN_MAX];
    size_t count, delays;
    struct text rest;
};

static void slips_gather(struct slips *slips, uint32_t options)
{
    for (; slips->count < SLIPS_SHOWN_MAX; slips->count++) {
        struct term *term = &slips->terms[slips->count];
        struct text after = slips->rest;
        term_take(&after, term);
        if (!term_is_slip(term, options))
            break;
        slips->delays += term->kind == TERM_WORD;
        slips->rest = after;
    }
}

bool refuse_slip(struct refusal *refusal, struct text line, struct text when, uint32_t options)
{
    struct text head = {line.data, (size_t)(when.data - line.data)};
    struct slips slips = {.rest = text_after(line, head.size + when.size)};
    slips_gather(&slips, options);
    bool is_option = slips.terms[0].kind != TERM_WORD;
    refuse(refusal, ERROR_SYNTAX,
           "'%s' would be taken as the payload, but %s. If it is the payload, send it with "
           "bytes=; otherwise write: ",
           EXCERPT(slips.terms[0].whole),
           is_option ? "options stand before the time" : "a time is one word");

    for (struct text word; (word = word_take(&head)).size;)
        refusal_add(refusal, "%.*s ", TEXT_ARGS(word));
    for (size_t i = 0; i < slips.count; i++)
        if (slips.terms[i].kind != TERM_WORD)
            refusal_add(refusal, "%.*s ", TEXT_ARGS(slips.terms[i].whole));
    /* Delays add up, and "now" adds nothing; a delay cannot be added to a date. */
    struct when time;
    bool is_date = when_parse(when, &time, &(struct refusal){0}) && time.kind != WHEN_DELAY;
    if (!slips.delays || is_date || is_delay_with_units(when))
        refusal_add(refusal, "%.*s", TEXT_ARGS(when));
    for (size_t i = 0; i < slips.count && !is_date; i++) {
        struct text delay = slips.terms[i].whole;
        char_take(&delay, '+');
        if (slips.terms[i].kind == TERM_WORD)
            refusal_add(refusal, "%.*s", TEXT_ARGS(delay));
    }
    return refusal_add(refusal, "%.*s", TEXT_ARGS(text_cut(slips.rest, LINE_BYTES_MAX)));
}
