#pragma once

#include "protocol/buffer.h"

#include <stdint.h>

/* What a reader makes of some input, as text: a line for each request with all its fields, the
 * reader's own replies as they are, and "CLOSE" if it closes. */
struct feeding {
    size_t payload_bytes_max; /* 0 for the default */
    size_t piece_bytes_max;   /* 0 to feed it all at once */
    uint64_t seed;            /* for the sizes of the pieces */
    bool ends;                /* the sender closes its side at the end */
};

/* The caller frees the result. It also checks the reader's bound on the bytes that it holds. */
char *transcript_of(struct text input, struct feeding feeding);

/* The transcript must be `expected`, where * stands for any text within a line: both when the
 * input comes at once and when it comes a byte at a time. */
void transcript_expect(struct text input, struct feeding feeding, const char *expected);

struct exchange {
    struct text input;
    const char *expected;
};
#define INPUT(literal)                                                                             \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

uint64_t seeded_below(uint64_t *seed, uint64_t bound);
