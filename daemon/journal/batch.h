#pragma once

/* A batch is the records of one sync, behind a header. It is there whole or not at all. */

#include "protocol/text.h"

#include <stdint.h>

enum {
    SEGMENT_HEADER_BYTES = 64,
    SEGMENT_BYTES_MAX = 8 * 1024 * 1024,
    SEGMENTS_MAX = 256 * 1024,
    BATCH_ALIGNMENT = 8,
    SUMMARY_HEADER_BYTES = 8,
};

struct batch_header {
    uint32_t size;   /* of its records */
    uint32_t floor;  /* segments before this one are not needed any more */
    uint64_t number; /* one more than that of the batch before */
    union {
        uint64_t records_checksum;
        uint64_t abridged_size; /* in a summary: of its records there */
    };
    /* Seeded with the segment's salt and the batch's place, so that neither what a reused file
     * held before nor a payload can pass for a batch. */
    uint64_t header_checksum;
};

/* The bytes that a batch takes in its segment. */
static inline size_t batch_span(size_t records_size)
{
    return sizeof(struct batch_header) +
           (records_size + BATCH_ALIGNMENT - 1) / BATCH_ALIGNMENT * BATCH_ALIGNMENT;
}

/* The header of a batch that is known to be whole. */
static inline struct batch_header batch_header_at(const char *batch)
{
    struct batch_header header;
    memcpy(&header, batch, sizeof header);
    return header;
}

/* Of the records behind a header, as many bytes as that says. */
uint64_t batch_records_checksum(const char *batch);

/* Fill in the checksums of a batch that goes to `offset` in a segment. */
void batch_seal(char *batch, uint64_t salt, size_t offset);

/* Whether a batch header was written at `offset` in the segment's bytes. */
bool batch_starts_at(struct text segment, uint64_t salt, size_t offset);

/* Whether its records are all there too. */
bool batch_is_whole(struct text segment, uint64_t salt, size_t offset);

/* Where the run of whole batches at the start of a segment ends. */
size_t batches_whole_end(struct text segment, uint64_t salt);
