#include "daemon/core/prefetch.h"

#include "daemon/core/leaf.h"

/* A large order is in use often, or else seldom; either way it is not worth a look. */
static const struct leaf *lone_leaf(const struct order *order)
{
    return order->height ? NULL : order->root;
}

static void prefetch_leaves(const struct lane *lane)
{
    if (lane->queue->tally.lateness)
        memory_prefetch(lane->queue->tally.lateness);
    for (int clock = 0; clock < CLOCK_COUNT; clock++) {
        if (lane->ready[clock].root)
            memory_prefetch(lane->ready[clock].root);
        if (lane->queue->jobs[STATE_WAITING][clock].root)
            memory_prefetch(lane->queue->jobs[STATE_WAITING][clock].root);
    }
}

static void prefetch_first_job(const struct store *store, const struct order *order)
{
    const struct leaf *leaf = lone_leaf(order);
    for (size_t place = 0; leaf && place < leaf->count && place < 2; place++)
        job_prefetch(&store->jobs, leaf_job(leaf, place));
}

/* Real loads, as the processor may drop some of so many prefetches in a row. */
static void load_range(const void *start, size_t size)
{
    const volatile char *bytes = start;
    for (size_t at = 0; at < size; at += CACHE_LINE_BYTES)
        (void)bytes[at];
    (void)bytes[size - 1];
}

static void prefetch_lanes(const struct store *store, struct lane *const *lanes, size_t count)
{
    for (size_t at = 0; at < count; at++)
        load_range(lanes[at], sizeof(struct lane));
    for (size_t at = 0; at < count; at++)
        load_range(lanes[at]->queue, sizeof(struct queue));
    for (size_t at = 0; at < count; at++)
        prefetch_leaves(lanes[at]);
    for (size_t at = 0; at < count; at++) {
        for (int clock = 0; clock < CLOCK_COUNT; clock++) {
            prefetch_first_job(store, &lanes[at]->ready[clock]);
            prefetch_first_job(store, &lanes[at]->queue->jobs[STATE_WAITING][clock]);
        }
    }
}

void prefetch_listed_lanes(const struct store *store, const struct list *list,
                           struct lane *(*lane_of)(struct list *node))
{
    struct lane *lanes[PREFETCHED_LANES_MAX];
    size_t count = 0;
    LIST_EACH (node, list) {
        lanes[count++] = lane_of(node);
        if (count == PREFETCHED_LANES_MAX)
            break;
    }
    prefetch_lanes(store, lanes, count);
}

void prefetch_queues(const struct store *store, const struct text *names, size_t count)
{
    const struct name *guesses[PREFETCHED_LANES_MAX];
    struct lane *lanes[PREFETCHED_LANES_MAX];
    count = names_guess(&store->queues, names, count, guesses);
    for (size_t at = 0; at < count; at++) {
        memory_prefetch(guesses[at]->text.data);
        lanes[at] = OWNER(guesses[at], struct queue, name)->main;
    }
    prefetch_lanes(store, lanes, count);
}
