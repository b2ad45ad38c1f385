#pragma once

#include "protocol/text.h"

#include <stdint.h>

enum { ANNOUNCEMENT_WORD_BYTES_MAX = 30 };

/* What a refused line said with bytes= about the bytes after it, so that they are never run as
 * commands. Such a line cannot be trusted to be in order: in doubt, bytes= counts. */
struct announcement {
    int64_t bytes;
    enum announcement_kind {
        ANNOUNCED_NOTHING,
        ANNOUNCED_BYTES,
        ANNOUNCED_UNCLEAR, /* not a number, or two that differ */
    } kind;
    bool settled;      /* the rest of the line is a payload, or the line is not a kind of PUT */
    uint8_t word_size; /* of the word that announcement_feed is in; too many counts as one more */
    char word[ANNOUNCEMENT_WORD_BYTES_MAX];
};

/* For a whole line. */
struct announcement announcement_of(struct text line);

/* For a line too long to hold: begin with as much as is held, then feed all of it from its first
 * byte, in pieces, and at last a blank. */
struct announcement announcement_begin(struct text start);
void announcement_feed(struct announcement *announcement, struct text piece);
