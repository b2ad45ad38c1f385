#include "daemon/engine/state/trending.h"

#include <stdlib.h>

enum {
    WATCHED_SHARE = 8,
    /* Fewer puts and deliveries in a minute or two take no other queue's place. */
    EVENTS_TO_DISPLACE = 16,
};
#define HALF_LIFE_US (600 * US_PER_S)

enum slot_kind { SLOT_OF_NEW_QUEUE, SLOT_EARNED, SLOT_WATCHED };

struct trend_slot {
    struct queue *queue;
    struct trend *trend;
    bool is_watched;
    int64_t used_at;         /* when it was last asked about or, if it is not watched, weighed */
    uint32_t events, weight; /* the queue's events when it was weighed; and those of late */
};

void trending_start(struct state *state)
{
    struct trending *trending = &state->trending;
    struct store *store = &state->store;
    trending->offset = later(state->checkpoint.offset, -steady_now(state));
    trending->most = state->setup.trend_bytes_max / sizeof(struct trend);
    trending->slots = memory_zeroed(&store->memory, (trending->most + 1) * sizeof *trending->slots);
    store->tally.trend = memory_resize(&store->memory, NULL, sizeof(struct trend));
    trend_init(store->tally.trend, &store->tally, trend_now(state));
}

void trending_deinit(struct state *state)
{
    free(state->trending.slots);
    free(state->store.tally.trend);
}

static struct trend_slot *slot_of(struct trending *trending, const struct queue *queue)
{
    struct trend_slot *slot = trending->slots;
    while (slot->queue != queue)
        slot++;
    return slot;
}

static void give_slot(struct state *state, struct trend_slot *slot, struct queue *queue,
                      enum slot_kind kind)
{
    struct trend *trend = slot->trend;
    if (slot->queue)
        slot->queue->tally.trend = NULL;
    else
        trend = memory_resize(&state->store.memory, NULL, sizeof *trend);
    *slot = (struct trend_slot){queue,
                                trend,
                                kind == SLOT_WATCHED,
                                steady_now(state),
                                queue->recent.latest.events,
                                recent_events(&queue->recent, steady_now(state))};
    /* What a new queue has counted so far belongs to its first step. */
    trend_init(trend, kind == SLOT_OF_NEW_QUEUE ? &(struct tally){0} : &queue->tally,
               trend_now(state));
    trend_update(trend, &queue->tally, trend_now(state));
    queue->tally.trend = trend;
    spend_bytes(state, sizeof *trend);
}

static uint32_t weigh(struct trend_slot *slot, int64_t now)
{
    int64_t halvings = now / HALF_LIFE_US - slot->used_at / HALF_LIFE_US;
    uint32_t events = slot->queue->recent.latest.events;
    slot->weight = (halvings < 32 ? slot->weight >> halvings : 0) + (events - slot->events);
    slot->events = events;
    slot->used_at = now;
    return slot->weight;
}

void trending_consider(struct state *state, struct queue *queue, bool is_new)
{
    struct trending *trending = &state->trending;
    if (trending->count < trending->most) {
        give_slot(state, &trending->slots[trending->count++], queue,
                  is_new ? SLOT_OF_NEW_QUEUE : SLOT_EARNED);
        return;
    }
    uint32_t events = recent_events(&queue->recent, steady_now(state));
    if (events < EVENTS_TO_DISPLACE || !trending->count)
        return;
    struct trend_slot *slot = &trending->slots[trending->hand++ % trending->count];
    /* A backlog is worth a look even when nothing moves. */
    if (!slot->is_watched && events / 2 > (uint64_t)weigh(slot, steady_now(state)) +
                                              slot->queue->tally.jobs[STATE_READY])
        give_slot(state, slot, queue, SLOT_EARNED);
}

void trending_watch(struct state *state, struct queue *queue)
{
    struct trending *trending = &state->trending;
    if (queue->tally.trend) {
        struct trend_slot *own = slot_of(trending, queue);
        own->used_at = own->is_watched ? steady_now(state) : own->used_at;
        return;
    }
    struct trend_slot *oldest = NULL, *lightest = NULL;
    size_t watched_count = 0;
    for (struct trend_slot *slot = trending->slots; slot < trending->slots + trending->count;
         slot++) {
        watched_count += slot->is_watched;
        if (slot->is_watched && (!oldest || slot->used_at < oldest->used_at))
            oldest = slot;
        if (!slot->is_watched &&
            weigh(slot, steady_now(state)) < (lightest ? lightest->weight : UINT32_MAX))
            lightest = slot;
    }
    struct trend_slot *slot = trending->count < trending->most ? &trending->slots[trending->count++]
                              : watched_count > trending->most / WATCHED_SHARE || !lightest
                                  ? oldest
                                  : lightest;
    if (slot)
        give_slot(state, slot, queue, SLOT_WATCHED);
}

void trending_forget(struct state *state, struct queue *queue)
{
    struct trending *trending = &state->trending;
    if (!queue->tally.trend)
        return;
    struct trend_slot *slot = slot_of(trending, queue), *last = &trending->slots[--trending->count];
    free(slot->trend);
    *slot = *last;
    *last = (struct trend_slot){0};
}
