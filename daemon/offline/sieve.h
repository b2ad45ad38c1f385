#pragma once

/* Picks the good records out of damaged batches, and lists the rest on stdout. */

#include "daemon/offline/copy.h"

struct sieve {
    struct copy *copy;
    struct refusal *refusal;
    bool has_failed; /* to write */
    size_t loss_count;
    size_t doubt_count; /* the losses of which it is not known what they held */
    uint64_t record_count;
};

/* List a loss of unknown records. */
void sieve_note_loss(struct sieve *sieve, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The records of a whole batch. */
void sieve_keep(struct sieve *sieve, struct text records);

/* The records of a damaged batch, which were at `offset` in the file named for `segment`. */
void sieve_sift(struct sieve *sieve, struct text records, uint32_t segment, size_t offset);

/* The size of the good records that follow one another at the start of `bytes`. */
size_t sieve_measure_run(const struct sieve *sieve, struct text bytes);
