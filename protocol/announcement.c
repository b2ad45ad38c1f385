#include "protocol/announcement.h"

#include "protocol/misplaced.h"
#include "protocol/times.h"

#include <sys/param.h>

static void note(struct announcement *announcement, const struct term *term, bool whole)
{
    if (term->kind == TERM_WORD || !text_equal_nocase(term->name, option_specs[OPTION_BYTES].name))
        return;
    int64_t bytes;
    bool clear = number_read(term->value, &bytes) && bytes < INT64_MAX && whole;
    bool agrees = announcement->kind == ANNOUNCED_NOTHING ||
                  (announcement->kind == ANNOUNCED_BYTES && announcement->bytes == bytes);
    announcement->kind = clear && agrees ? ANNOUNCED_BYTES : ANNOUNCED_UNCLEAR;
    announcement->bytes = bytes;
}

static bool payload_is_sure(struct text when, struct text rest, uint64_t options)
{
    struct text time = when_word_finish(&when, &rest);
    return blanks_skip(rest).size &&
           when_parse_with_zone(time, &(struct when){0}, &(struct text){0}, &(struct error){0}) &&
           !payload_is_misplaced(rest, options);
}

struct announcement announcement_of(struct text line)
{
    struct announcement found = {0}, misplaced = {0};
    struct text rest = line;
    enum verb verb = verb_find(word_peek(line));
    const struct command_spec *spec = &command_specs[verb < VERB_COUNT ? verb : VERB_PUT];
    if (!(spec->options & OPTION_BIT(OPTION_BYTES)))
        return (struct announcement){.settled = true};

    /* In the place of the verb or the queue it counts only if there is no other. */
    struct term term;
    bool names_a_job = spec->shape == SHAPE_QUEUE_ID; /* and so any words may be its names */
    for (int place = 0; place < 2 + names_a_job; place++) {
        struct text word = word_take(&rest);
        term_take(&word, &term);
        if (!names_a_job)
            note(&misplaced, &term, true);
    }
    /* Only a line that is in order up to a real time, and has nothing misplaced after it, has a
     * sure payload. */
    bool in_order = spec->shape == SHAPE_JOB;
    while (!found.settled && (term_take(&rest, &term), term.whole.size)) {
        note(&found, &term, true);
        in_order &= term.kind != TERM_BAD_QUOTES;
        if (in_order && term.kind == TERM_WORD) {
            in_order = false;
            found.settled = payload_is_sure(term.whole, rest, spec->options);
        }
    }
    if (found.kind == ANNOUNCED_NOTHING) {
        found.kind = misplaced.kind;
        found.bytes = misplaced.bytes;
    }
    return found;
}

struct announcement announcement_begin(struct text start)
{
    /* A short last word may be the first half of bytes=, and must not pass for a payload. */
    size_t last = 0;
    while (last < start.size && !is_blank(start.data[start.size - 1 - last]))
        last++;
    if (last <= OPTION_NAME_BYTES_MAX)
        start.size -= last;
    struct announcement found = announcement_of(start);
    return found.settled ? found : (struct announcement){0};
}

void announcement_feed(struct announcement *announcement, struct text piece)
{
    for (size_t i = 0; i < piece.size && !announcement->settled; i++) {
        size_t size = announcement->word_size;
        if (!is_blank(piece.data[i])) {
            if (size < sizeof announcement->word)
                announcement->word[size] = piece.data[i];
            announcement->word_size = (uint8_t)MIN(size + 1, sizeof announcement->word + 1);
        } else if (size) {
            struct text word = {announcement->word, MIN(size, sizeof announcement->word)};
            struct term term;
            term_take(&word, &term);
            note(announcement, &term, size <= sizeof announcement->word);
            announcement->word_size = 0;
        }
    }
}
