#pragma once

/* Picks the good records out of damaged batches, and lists the rest on stdout. */

#include "daemon/offline/copy.h"

struct scanner {
    struct copy *copy;
    struct error *err;
    bool has_failed; /* to write */
    size_t loss_count;
    size_t doubt_count; /* the losses of which it is not known what they held */
    uint64_t record_count;
};

/* List a loss of unknown records. */
void scanner_note_loss(struct scanner *scanner, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The records of a whole batch. */
void scanner_keep(struct scanner *scanner, struct text records);

/* The records of a damaged batch, which were at `offset` in the file named for `segment`. */
void scanner_scan(struct scanner *scanner, struct text records, uint32_t segment, size_t offset);

/* The size of the good records that follow one another at the start of `bytes`. */
size_t scanner_measure_run(const struct scanner *scanner, struct text bytes);
