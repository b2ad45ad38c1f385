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
    bool is_date = !is_delay_with_units(when) && when.size > sizeof "now";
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
