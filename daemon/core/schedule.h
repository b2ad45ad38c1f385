#pragma once

#include "daemon/core/heap.h"
#include "daemon/core/list.h"

/* Zeroed, it is not set. */
struct timer {
    struct heap_node near;
    struct list far;
    void (*fire)(void *context, struct timer *timer);
};

static inline bool timer_is_set(const struct timer *timer)
{
    return timer->near.place || list_is_linked(&timer->far);
}

enum { WHEEL_LEVELS = 8, WHEEL_SLOT_BITS = 6, WHEEL_SLOTS = 1 << WHEEL_SLOT_BITS };

/* The timers of one clock. Far ones wait in a hierarchical wheel, where setting and cancelling
 * are O(1), and cascade down into a heap that gives near ones their exact order. The clock may go
 * back. Zero it and set `memory` to start. */
struct schedule {
    struct memory *memory;
    struct heap near;
    uint64_t tick; /* timers up to the end of this tick are in the heap, or cascading */
    struct list cascading;
    uint64_t occupied[WHEEL_LEVELS]; /* a bit for each slot that may hold timers */
    struct list slots[WHEEL_LEVELS][WHEEL_SLOTS];
};

void schedule_deinit(struct schedule *schedule);

/* Set a timer, or move it. INT64_MAX cancels it. */
void schedule_set(struct schedule *schedule, struct timer *timer, int64_t time);
void schedule_cancel(struct schedule *schedule, struct timer *timer);

/* Fire or cascade at most `steps_max` timers. They fire earliest first, and none before `now`. */
void schedule_advance(struct schedule *schedule, int64_t now, size_t steps_max, void *context);

/* When schedule_advance next has work, which may be in the past; INT64_MAX for never. */
int64_t schedule_next(struct schedule *schedule);
