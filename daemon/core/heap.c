#include "daemon/core/heap.h"

#include <stdlib.h>

void heap_deinit(struct heap *heap)
{
    free(heap->nodes);
}

static void put(struct heap *heap, size_t place, struct heap_node *node)
{
    heap->nodes[place] = node;
    node->place = place;
}

/* Move `node` up or down from `place` to where it belongs. */
static void sift(struct heap *heap, size_t place, struct heap_node *node)
{
    for (; place > 1 && node->time < heap->nodes[place / 2]->time; place /= 2)
        put(heap, place, heap->nodes[place / 2]);
    for (size_t child = place * 2; child <= heap->count; place = child, child *= 2) {
        if (child < heap->count && heap->nodes[child + 1]->time < heap->nodes[child]->time)
            child++;
        if (node->time <= heap->nodes[child]->time)
            break;
        put(heap, place, heap->nodes[child]);
    }
    put(heap, place, node);
}

void heap_set(struct heap *heap, struct memory *memory, struct heap_node *node, int64_t time)
{
    if (!node->place) {
        node->place = ++heap->count;
        if (heap->count >= heap->capacity) {
            heap->capacity = heap->count * 2;
            heap->nodes = memory_resize(memory, heap->nodes, heap->capacity * sizeof(void *));
        }
    }
    node->time = time;
    sift(heap, node->place, node);
}

void heap_remove(struct heap *heap, struct heap_node *node)
{
    if (!node->place)
        return;
    struct heap_node *last = heap->nodes[heap->count--];
    if (last != node)
        sift(heap, node->place, last);
    node->place = 0;
}
