#include "daemon/engine/state/state.h"

#include "daemon/calendar/calendar.h"
#include <stdlib.h>

void retry_disk_now(struct state *state)
{
    for (struct list *node; (node = list_pop(&state->on_disk.lanes));)
        touch_lane(state, OWNER(node, struct lane, parked));
    for (struct list *node; (node = list_pop(&state->on_disk.queues));)
        touch_lane(state, OWNER(node, struct queue, parked)->main);
    list_splice(&state->store.groups.changed, &state->on_disk.groups);
    list_splice(&state->on_disk.leases, &state->ending_leases);
    list_splice(&state->ending_leases, &state->on_disk.leases);
    list_splice(&state->woken_commands, &state->on_disk.commands);
    state->notices.awaits_disk = false;
    set_timer(state, &state->on_disk.retry, NEVER);
}

static void retry_fired(void *state, struct timer *timer)
{
    (void)timer;
    retry_disk_now(state);
}

void retry_disk_later(struct state *state)
{
    if (!timer_is_set(&state->on_disk.retry))
        set_timer(state, &state->on_disk.retry, steady_now(state) + JOURNAL_RETRY_US);
}

void wait_for_disk(struct state *state, struct list *list, struct list *node)
{
    list_append(list, node);
    retry_disk_later(state);
}

record_ref state_append(struct state *state, const struct record *record)
{
    record_ref ref = journal_append(state->journal, record);
    OBSERVE(state, appended, record, state->activity, journal_last_batch(state->journal));
    return ref;
}

bool state_init(struct state *state, const struct engine_setup *setup)
{
    state->zones = zones_create();
    if (!state->zones)
        return false;
    state->setup = *setup;
    state->random = setup->seed;
    state->on_disk.retry.fire = retry_fired;
    state->last_sweep = SWEEP_NUMBER_FIRST;
    store_init(&state->store, setup->seed);
    pool_init(&state->leases, &state->store.memory, LEASE_BYTES);
    for (int clock = 0; clock < CLOCK_COUNT; clock++) {
        state->now[clock] = LONG_AGO;
        for (int rank = 0; rank < RANK_COUNT; rank++)
            state->schedules[rank][clock].memory = &state->store.memory;
    }
    state->journal = journal_create(setup->storage, &state->store.memory);
    state->history = history_create(&setup->history, state->journal, setup->storage,
                                    &state->store.memory, setup->log);
    state->notices.all.seed = state->sources.seed = setup->seed;
    return true;
}

void state_deinit(struct state *state)
{
    for (int clock = 0; clock < CLOCK_COUNT; clock++)
        for (int rank = 0; rank < RANK_COUNT; rank++)
            schedule_deinit(&state->schedules[rank][clock]);
    free(state->saved_leases);
    index_deinit(&state->receipts);
    history_destroy(state->history);
    pool_deinit(&state->leases);
    store_deinit(&state->store);
    zones_destroy(state->zones);
}
