#pragma once

/* Reads a folder's segments in order and checks them, for a start, a check and a backup alike.
 * It writes nothing. An error's code is ERROR_IO when, and only when, the folder is damaged. */

#include "daemon/folder/loader.h"

#include <glib.h>

/* A backup or a salvage keeps this file in its new folder until that is whole. */
#define UNFINISHED_NAME "UNFINISHED"

/* The numbers (uint32_t) of the segments that are there, in order. NULL on failure. */
GArray *folder_list(const struct folder *folder, struct error *err);

/* Both are 0 when there is no segment. */
struct segment_range {
    uint32_t first, last;
};
bool folder_find_range(const struct folder *folder, struct segment_range *range, struct error *err);

struct reading_place {
    uint32_t first;      /* the first segment taken; 0 before that */
    uint32_t floor;      /* the first one that is needed, as the last batch has it */
    uint64_t next_batch; /* 0 before the first */
    /* The last whole batch. `file` is the replay's. */
    struct {
        struct segment_file *file;
        uint32_t segment;
        size_t start, end;
    } tail;
};

struct folder_reader {
    struct folder *folder; /* gets its digest key from the first segment */
    const struct replay *replay;
    int open_flags;
    char *room, *second_room; /* for a segment, and for one that is loaded meanwhile */
    struct text whole; /* in a room: the header and the whole batches of the last segment taken */
    bool is_torn;      /* a batch was begun after the last whole one */
    struct reading_place place; /* set it back to take a segment again */
};

/* Deinit it either way. */
bool reader_init(struct folder_reader *reader, struct folder *folder, const struct replay *replay,
                 int open_flags, struct error *err);
void reader_deinit(struct folder_reader *reader);

/* Show the next segment, and its batches, to the replay. */
bool reader_take(struct folder_reader *reader, uint32_t number, struct error *err);

/* Whether the segments taken reach back as far as the last batch needs. */
bool reader_has_enough(const struct folder_reader *reader, struct error *err);

/* Take them all. An error for damage also says what to do about it. */
bool reader_take_all(struct folder_reader *reader, struct segment_range range, struct error *err);

/* Add the salvage command to an error, if that is for damage. Always false. */
bool error_add_remedy(struct error *err, const struct folder *folder);
