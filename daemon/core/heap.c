#include "daemon/core/heap.h"

#include <stdlib.h>

void heap_deinit(struct heap *heap)
{
    free(heap->entries);
}

enum { CHILDREN = 4 };

static void put(struct heap *heap, size_t place, struct heap_entry entry)
{
    heap->entries[place] = entry;
    entry.node->place = place;
}

static size_t parent_of(size_t place)
{
    return (place + CHILDREN - 2) / CHILDREN;
}

/* Move `entry` up or down from `place` to where it belongs. */
static void sift(struct heap *heap, size_t place, struct heap_entry entry)
{
    const struct heap_entry *entries = heap->entries;
    for (; place > 1 && entry.time < entries[parent_of(place)].time; place = parent_of(place))
        put(heap, place, entries[parent_of(place)]);
    for (size_t first; (first = (place - 1) * CHILDREN + 2) <= heap->count;) {
        size_t least = first;
        for (size_t child = first + 1; child < first + CHILDREN && child <= heap->count; child++)
            least = entries[child].time < entries[least].time ? child : least;
        if (entry.time <= entries[least].time)
            break;
        put(heap, place, entries[least]);
        place = least;
    }
    put(heap, place, entry);
}

void heap_set(struct heap *heap, struct memory *memory, struct heap_node *node, int64_t time)
{
    if (!node->place) {
        node->place = ++heap->count;
        if (heap->count >= heap->capacity) {
            heap->capacity = heap->count * 2;
            heap->entries =
                memory_resize(memory, heap->entries, heap->capacity * sizeof *heap->entries);
        }
    }
    node->time = time;
    sift(heap, node->place, (struct heap_entry){time, node});
}

void heap_remove(struct heap *heap, struct heap_node *node)
{
    if (!node->place)
        return;
    struct heap_entry last = heap->entries[heap->count--];
    if (last.node != node)
        sift(heap, node->place, last);
    node->place = 0;
}
