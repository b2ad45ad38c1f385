#pragma once

/* A session's commands are read several at a time. Each needs a few places in memory that are in
 * no cache, and asking for all of them first turns many waits into one. */

#include "daemon/engine/state.h"
#include "protocol/reader.h"

enum { AGENDA_ITEMS_MAX = 32, MADE_ID_BYTES = 12 };

struct item {
    struct request request; /* a PUT with no id has been given one */
    struct digest digest;   /* of its queue and id, where it has them */
    char made_id[MADE_ID_BYTES];
};

struct agenda {
    size_t capacity, count, next;
    /* What the reader said after the last item, and its reply to that, if any. */
    enum read_result then;
    struct buffer reply;
    struct item items[];
};

struct session;

/* Read on from the session's input. Its agenda must be empty, or NULL. */
void agenda_fill(struct session *session);
void agenda_destroy(struct agenda *agenda);

/* Give a PUT an id that has never been made before. */
void item_make_id(struct engine *engine, struct item *item);
