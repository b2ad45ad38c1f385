#pragma once

/* This node's copy of a shard's log, laid out as segments so that the journal can read it. The
 * file has no name and is never synced. Functions that return an int give 0 or an errno. */

#include "daemon/folder/segment.h"

#include <glib.h>
#include <stdatomic.h>

/* Names a batch in the log. Each tenure has a random stamp, and never writes two batches with one
 * number, so two logs that agree on a place agree on all that comes before it. */
struct log_place {
    int64_t segment, number, stamp;
};

struct cache {
    const char *folder;
    uint64_t salt;
    GQueue files; /* of struct segment_file, oldest first; `written` is where their batches end */
    struct log_place last;
    _Atomic int64_t head; /* the last number, for other threads */
};

void cache_clear(struct cache *cache);

/* 0 if it has none. */
uint32_t cache_first_segment(const struct cache *cache);

int cache_add_segment(struct cache *cache, uint32_t number, struct segment_file **file);
/* Drop the segments before this one. */
void cache_trim(struct cache *cache, uint32_t floor);
void cache_drop_last(struct cache *cache);
/* Drop the segments at the end that hold nothing. */
void cache_drop_spares(struct cache *cache);

/* Add a sealed batch at the end of a segment. It may run beside the four calls above. */
int cache_write(struct cache *cache, struct segment_file *file, struct log_place place,
                struct text batch);

/* Add the next batch from the database. EBADMSG if it is damaged or out of turn. */
int cache_extend(struct cache *cache, struct log_place place, struct text batch);

/* How far a replay has got. Zeroed, it is at the start. */
struct cache_cursor {
    GList *file;
    size_t offset;
};

/* Show all that follows the cursor. */
bool cache_replay(struct cache *cache, struct cache_cursor *cursor, const struct replay *replay,
                  struct error *err);
