#pragma once

/* Which queues have trends. There is room for only so many, so the busiest have them, and a few
 * places are kept for queues that someone has asked about. */

#include "daemon/core/trend.h"
#include "daemon/engine/state/state.h"

/* The wall clock as it was at the start, running steadily, so that shards share their steps. */
static inline int64_t trend_now(const struct state *state)
{
    return steady_now(state) + state->trending.offset;
}

/* Once the clocks are set. */
void trending_start(struct state *state);
/* Remove the queues first. */
void trending_deinit(struct state *state);

/* Give a queue a trend if it has earned one. A new queue has counted nothing until just now. */
void trending_consider(struct state *state, struct queue *queue, bool is_new);

/* After any change of its tally. */
static inline void trending_update(struct state *state, struct queue *queue)
{
    uint32_t events = queue->recent.latest.events;
    recent_update(&queue->recent, &queue->tally, steady_now(state));
    if (queue->tally.trend)
        trend_update(queue->tally.trend, &queue->tally, trend_now(state));
    else if (state->trending.count < state->trending.most || events != queue->recent.latest.events)
        trending_consider(state, queue, !events);
}

/* It has a trend from now on, unless there is no room for any. */
void trending_watch(struct state *state, struct queue *queue);
/* Before the queue is removed. */
void trending_forget(struct state *state, struct queue *queue);
