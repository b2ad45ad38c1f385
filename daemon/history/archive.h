#pragma once

/* The chunks of one journal's history. Its calls may wait, and those with an int give 0 or an
 * errno. Times are steady. */

#include "daemon/history/chunk.h"
#include "daemon/log/log.h"

struct archive {
    /* Set these, with the open chunk's `bytes_max`. */
    struct history_files *files;
    int64_t age_us;
    void (*log)(enum log_level level, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    /* These may change between calls. */
    int64_t now_us;
    uint64_t bytes_allowed;

    bool is_open;
    struct chunk_header *stored; /* oldest first; the last may be a version of the open chunk */
    size_t count;
    uint64_t bytes;
    uint64_t saved;           /* the place in the journal up to which they have its events */
    int64_t removal_retry_at; /* 0 unless the disk has failed to remove one */
    struct chunk open;
};

/* From a journal's digest key. */
uint64_t archive_seed(const uint8_t key[DIGEST_KEY_BYTES]);

/* Find the files, and remove those that are damaged or reach past the journal's end. With
 * `is_last_try`, one that the disk cannot read counts as damaged. */
int archive_open(struct archive *archive, uint64_t seed, uint64_t journal_end, bool is_last_try);
void archive_deinit(struct archive *archive);

/* As chunk_add. After ENOSPC, save or drop the open chunk. */
int archive_add(struct archive *archive, struct job_event *event);
/* Events up to this time are missing. */
void archive_note_gap(struct archive *archive, int64_t until_us);

/* Store the open chunk, in place of old ones if need be. If `closes`, or if it is large, later
 * events go to a new one. ENOSPC says that no removal would make room. */
int archive_save(struct archive *archive, bool closes);
void archive_drop_open(struct archive *archive);

/* Remove what is too old, or takes more than is allowed. */
void archive_prune(struct archive *archive);
/* When that next has work with no other change; NEVER if it holds no event. */
int64_t archive_prune_time(const struct archive *archive);

/* From when it has every event. */
int64_t archive_since(const struct archive *archive);

/* The newest chunk whose number is under `below`; false if there is none. */
bool archive_chunk_below(const struct archive *archive, uint32_t below,
                         struct chunk_source *source);
void archive_note_damage(struct archive *archive, uint32_t number);
