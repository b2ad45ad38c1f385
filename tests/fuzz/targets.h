#pragma once

/* Each target has the form that libFuzzer calls, and aborts when a property does not hold. */

#include "protocol/buffer.h"

#include <stdio.h>
#include <stdlib.h>

typedef int fuzz_target(const uint8_t *data, size_t size);
fuzz_target fuzz_commands, fuzz_times, fuzz_cron, fuzz_journal, fuzz_replies, fuzz_api;

#define must(condition)                                                                            \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))

/* Take a little-endian number off the front of the input. Past its end, bytes are 0. */
static inline uint64_t input_number(struct text *input, size_t size)
{
    uint64_t number = 0;
    size = size < input->size ? size : input->size;
    text_put((char *)&number, (struct text){input->data, size});
    *input = text_after(*input, size);
    return number;
}

/* Take the next piece off the front of the input. `cuts` decides the sizes; 0 takes it whole. */
static inline struct text input_piece(struct text *input, uint8_t cuts)
{
    size_t size = cuts ? 1 + input->size * 2654435761U % cuts + input->size / 64 : input->size;
    struct text piece = {input->data, size < input->size ? size : input->size};
    *input = text_after(*input, piece.size);
    return piece;
}
