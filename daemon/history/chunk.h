#pragma once

/* A chunk is a run of events with its index: first in RAM, and then as one file. */

#include "daemon/history/event.h"
#include "daemon/history/files.h"

enum {
    BLOCK_BYTES = 4096,
    BLOCK_NUMBER_BITS = 11,
    CHUNK_BLOCKS_MAX = 1 << BLOCK_NUMBER_BITS,
    CHUNK_BYTES_MAX = CHUNK_BLOCKS_MAX * BLOCK_BYTES,
    CHUNK_BYTES_MIN = 2 * BLOCK_BYTES,
    INDEX_BUCKETS = 256,
};

/* A file is this, the blocks, and then the buckets of the index. Times are steady. */
struct chunk_header {
    char magic[8];
    uint32_t number, block_count;
    uint64_t through;          /* it has the journal's events up to this place */
    int64_t since_us;          /* none is missing from this time on, */
    int64_t follows_gap;       /* and unless this is set, none between it and the chunk before */
    int64_t first_us, last_us; /* of its events */
    int64_t offset_us_min, offset_us_max;
    uint64_t event_count;
    uint32_t bucket_ends[INDEX_BUCKETS];
    uint64_t checksum;
};

size_t chunk_file_bytes(const struct chunk_header *header);

/* What the index finds blocks by. A key is of the fields that its kind names. */
enum key_kind { KEY_QUEUE, KEY_QUEUE_EVENT, KEY_ID, KEY_GROUP };
uint64_t key_of_event(uint64_t seed, enum key_kind kind, const struct job_event *event);

enum { RECENT_KEYS = 64 };

/* One that is being filled. Set `header`, `seed` and `bytes_max`, and zero the rest. */
struct chunk {
    struct chunk_header header;
    uint64_t seed; /* secret, and of this journal alone */
    size_t bytes_max;

    char *bytes; /* as the file will have them; NULL until they are needed */
    uint32_t *entries;
    uint8_t *buckets; /* of each entry */
    size_t entry_count;
    size_t block_used;
    struct job_event previous; /* in the last block; its texts point there */
    uint64_t queue_key;        /* of that event */
    uint64_t recent_keys[RECENT_KEYS];
};

void chunk_deinit(struct chunk *chunk);
/* Keep its memory for other events. */
void chunk_restart(struct chunk *chunk, struct chunk_header header);

/* 0, ENOMEM, or ENOSPC when it is full. Times must not fall. */
int chunk_add(struct chunk *chunk, const struct job_event *event);
/* The size of its file. */
size_t chunk_size(const struct chunk *chunk);
/* The file, until the next add; empty without memory. */
struct text chunk_seal(struct chunk *chunk);

/* A chunk to read, in RAM or else in its file. These give 0 or an errno. */
struct chunk_source {
    const struct chunk_header *header;
    const struct chunk *open;
    struct history_files *files;
    uint64_t seed;
};

int chunk_read_header(struct history_files *files, uint64_t seed, uint32_t number,
                      struct chunk_header *header);

/* Count, in `hits`, the blocks that have had `before` hits and that may have the key too. */
int chunk_find(const struct chunk_source *source, uint64_t key, uint8_t before,
               uint8_t hits[CHUNK_BLOCKS_MAX]);

/* Gives the events' bytes, for event_take to go through from a zeroed event. */
int chunk_read_block(const struct chunk_source *source, uint32_t block, char room[BLOCK_BYTES],
                     struct text *events);

/* Read and check all of a file. */
int chunk_check(const struct chunk_source *source);
