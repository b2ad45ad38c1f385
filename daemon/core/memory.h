#pragma once

#include "protocol/text.h"

/* A change that is in the journal cannot be refused any more, so its allocations must not fail.
 * They fall back on a reserve, and new work is refused until the reserve is whole again. */
struct memory {
    void *reserve;
};

void memory_deinit(struct memory *memory);

/* Ask before taking on new work. */
bool memory_is_ample(struct memory *memory);

/* As realloc, calloc and strndup, but never NULL. Release with free. */
void *memory_resize(struct memory *memory, void *old, size_t size) __attribute__((returns_nonnull));
void *memory_zeroed(struct memory *memory, size_t size) __attribute__((returns_nonnull));
char *memory_string(struct memory *memory, struct text text) __attribute__((returns_nonnull));

/* Ask for the pages of new memory in one go, which is quicker than a fault for each. */
void memory_populate(void *start, size_t size);

/* As free, but the whole pages of a large block go back to the system at once. The allocator would
 * keep them, and having it give up gigabytes in one go would stall the loop. */
void memory_release(void *block, size_t size);

static inline void memory_prefetch(const void *address)
{
    __builtin_prefetch(address);
    /* Or gcc takes a function that only prefetches for one that does nothing, and drops it. */
    __asm__ volatile("");
}

enum { CACHE_LINE_BYTES = 64 };

static inline void memory_prefetch_range(const void *start, size_t size)
{
    for (size_t at = 0; at < size; at += CACHE_LINE_BYTES)
        memory_prefetch((const char *)start + at);
}
