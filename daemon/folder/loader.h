#pragma once

/* Brings a segment into RAM and checks its batches. It touches nothing else, so one thread can load
 * a segment while another replays the one before. */

#include "daemon/folder/segment.h"

struct loader {
    struct folder *folder;
    uint32_t number;
    int open_flags;
    bool reads_ahead;   /* asks the disk for the next segment too */
    bool follows_spare; /* so it is read only if a batch starts it: there can be many */
    bool takes_summary; /* in its place, if it has one */
    char *room;         /* of SEGMENT_BYTES_MAX */

    struct segment_file *file; /* the caller's; NULL, with the error, if it cannot be opened */
    struct error err;
    uint8_t digest_key[DIGEST_KEY_BYTES];
    struct text summary; /* its batches, in the room; if there are any, it was not read */
    int error;           /* of reading it */
    size_t size;         /* of what it holds */
    size_t whole_end;    /* where the whole batches at its start end */
    bool is_torn;        /* a batch was begun there */
    bool has_strays;     /* or further on */
};

void loader_run(struct loader *loader);

/* Read all that has ever been written to the file into `room`. Returns 0 or an errno. */
int segment_load(struct segment_file *file, char *room, struct text *bytes);

/* The offset of the first batch header from `offset` on; the size of `bytes` if there is none. */
size_t segment_find_batch(struct text bytes, uint64_t salt, size_t offset);
