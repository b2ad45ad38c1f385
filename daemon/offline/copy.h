#pragma once

/* The new data folder that a backup or a salvage writes. Until it is finished, it holds a file for
 * which the daemon and the check refuse it. No refusal here has the code ERROR_IO. */

#include "daemon/folder/reader.h"

struct copy {
    struct folder folder; /* its digest key is for the user to set */
    bool is_ours, is_finished, was_there;
    struct segment_range range;
    uint32_t synced; /* the last segment that is */
    /* Where copy_add_records goes on. */
    struct segment_file *head;
    size_t offset;
    uint32_t floor;
    uint64_t next_batch;
    struct buffer batch;
};

/* `path` must be new, or an empty folder. Deinit either way. */
bool copy_init(struct copy *copy, const char *path, struct error *err);
/* Removes a copy that is not finished. */
void copy_deinit(struct copy *copy);

/* Whether a write into it gave 0; if not, with the error. */
bool copy_succeeded(const struct copy *copy, int error, struct error *err);

/* The segment after the last one, from the start of its bytes. */
bool copy_add_segment(struct copy *copy, uint32_t number, struct text bytes, struct error *err);
void copy_drop_segments(struct copy *copy);

/* Whole records, at most a segment's worth. They go to new segments. */
bool copy_add_records(struct copy *copy, struct text records, struct error *err);

/* Add the source's webhook secret, and make it all durable. */
bool copy_finish(struct copy *copy, const struct folder *source, struct error *err);
