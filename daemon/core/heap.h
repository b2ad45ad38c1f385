#pragma once

#include "daemon/core/memory.h"

#include <stdint.h>

/* Zeroed, it is in no heap. */
struct heap_node {
    int64_t time;
    size_t place; /* counted from 1 */
};

/* A min-heap of borrowed nodes. Zeroed, it is empty. */
struct heap {
    /* With the time at hand, a comparison touches no node. */
    struct heap_entry {
        int64_t time;
        struct heap_node *node;
    } * entries;
    size_t count, capacity;
};

void heap_deinit(struct heap *heap);

/* Add a node, or change its time. */
void heap_set(struct heap *heap, struct memory *memory, struct heap_node *node, int64_t time);

/* Does nothing to a node that is in no heap. */
void heap_remove(struct heap *heap, struct heap_node *node);

static inline struct heap_node *heap_first(const struct heap *heap)
{
    return heap->count ? heap->entries[1].node : NULL;
}

/* INT64_MAX when it is empty. */
static inline int64_t heap_first_time(const struct heap *heap)
{
    return heap->count ? heap->entries[1].time : INT64_MAX;
}
