#include "daemon/core/schedule.h"

/* A tick is 65 ms. A slot starts to cascade one tick before its first timer can be due. */
enum { TICK_BITS = 16, CASCADE_LEAD_US = 1 << TICK_BITS };

void schedule_deinit(struct schedule *schedule)
{
    heap_deinit(&schedule->near);
}

static void file_timer(struct schedule *schedule, struct timer *timer)
{
    int64_t time = timer->near.time;
    uint64_t tick = time > 0 ? (uint64_t)time >> TICK_BITS : 0;
    if (tick <= schedule->tick) {
        heap_set(&schedule->near, schedule->memory, &timer->near, time);
        return;
    }
    /* Its level is that of the highest digit in which its tick differs from the present one. */
    int level = (63 - __builtin_clzll(tick ^ schedule->tick)) / WHEEL_SLOT_BITS;
    uint64_t slot = (tick >> level * WHEEL_SLOT_BITS) % WHEEL_SLOTS;
    list_append(&schedule->slots[level][slot], &timer->far);
    schedule->occupied[level] |= UINT64_C(1) << slot;
}

void schedule_cancel(struct schedule *schedule, struct timer *timer)
{
    heap_remove(&schedule->near, &timer->near);
    list_remove(&timer->far);
}

void schedule_set(struct schedule *schedule, struct timer *timer, int64_t time)
{
    if (time == timer->near.time && timer_is_set(timer))
        return;
    schedule_cancel(schedule, timer);
    timer->near.time = time;
    if (time != INT64_MAX)
        file_timer(schedule, timer);
}

/* The earliest slot that holds timers, and its first tick; NULL when the wheel is empty. */
static struct list *first_slot(struct schedule *schedule, uint64_t *tick)
{
    for (int level = 0; level < WHEEL_LEVELS; level++) {
        uint64_t *occupied = &schedule->occupied[level];
        for (; *occupied; *occupied &= *occupied - 1) {
            uint64_t slot = (uint64_t)__builtin_ctzll(*occupied);
            if (list_is_empty(&schedule->slots[level][slot]))
                continue;
            int shift = level * WHEEL_SLOT_BITS;
            *tick = ((schedule->tick >> shift) / WHEEL_SLOTS * WHEEL_SLOTS + slot) << shift;
            return &schedule->slots[level][slot];
        }
    }
    return NULL;
}

static int64_t tick_start(uint64_t tick)
{
    return (int64_t)(tick << TICK_BITS);
}

static bool fire_one(struct schedule *schedule, int64_t now, void *context)
{
    struct heap_node *first = heap_first(&schedule->near);
    if (!first || first->time > now)
        return false;
    /* An earlier timer may still be on its way down. */
    if (!list_is_empty(&schedule->cascading) && first->time >= tick_start(schedule->tick))
        return false;
    heap_remove(&schedule->near, first);
    struct timer *timer = OWNER(first, struct timer, near);
    timer->fire(context, timer);
    return true;
}

static bool cascade_one(struct schedule *schedule, int64_t now)
{
    if (list_is_empty(&schedule->cascading)) {
        uint64_t tick = 0;
        struct list *slot = first_slot(schedule, &tick);
        if (!slot || tick_start(tick) - CASCADE_LEAD_US > now)
            return false;
        schedule->tick = tick;
        list_splice(&schedule->cascading, slot);
    }
    file_timer(schedule, OWNER(list_pop(&schedule->cascading), struct timer, far));
    return true;
}

void schedule_advance(struct schedule *schedule, int64_t now, size_t steps_max, void *context)
{
    while (steps_max && (fire_one(schedule, now, context) || cascade_one(schedule, now)))
        steps_max--;
}

int64_t schedule_next(struct schedule *schedule)
{
    int64_t near = heap_first_time(&schedule->near);
    uint64_t tick = schedule->tick;
    if (list_is_empty(&schedule->cascading) && !first_slot(schedule, &tick))
        return near;
    int64_t cascade = tick_start(tick) - CASCADE_LEAD_US;
    return cascade < near ? cascade : near;
}
