#pragma once

/* One HISTORY command's search through the chunks, newest first. */

#include "daemon/history/archive.h"
#include "protocol/result.h"

/* Empty texts match all. */
struct query {
    struct text queue, id, group;
    bool queue_is_prefix;
    int64_t kind;           /* -1 for all */
    int64_t from_us, to_us; /* Unix time */
    int64_t limit;
    struct text after;  /* the position of the last event of the page before */
    bool shows_answers; /* the bodies of those that webhooks got */
};

/* A position sorts before those of older events, whichever journal they are from. */
bool is_position(struct text bytes);

struct lookup {
    struct query query;
    uint32_t below; /* the chunks from this number on have been searched; UINT32_MAX at first */
    bool is_done;

    int error;             /* an errno */
    struct buffer entries; /* as in result.h */
    int64_t count;
    bool has_more;
    int64_t since_us; /* steady */
};

/* Search some more chunks. */
void lookup_run(struct lookup *lookup, struct archive *archive);
