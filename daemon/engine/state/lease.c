#include "daemon/engine/state/lease.h"

#include <xxhash.h>

int64_t draw_wait_us(struct state *state, struct wait_range range)
{
    state->random++;
    uint64_t random = XXH3_64bits(&state->random, sizeof state->random);
    return range.low + (int64_t)(random % (uint64_t)later(1, range.high - range.low));
}

void lease_take_options(struct state *state, struct lease *lease, const struct job_options *options)
{
    lease->attempts_max = options ? (uint32_t)options->attempts : 0;
    lease->backoff_us = options && options->backoff.size
                            ? draw_wait_us(state, backoff_range(&lease->queue->settings,
                                                                options->backoff, lease->attempt))
                            : 0;
}

void lease_join_group(struct state *state, struct lease *lease)
{
    const struct label *label = job_label(&state->store.jobs, state_job(state, lease->job));
    if (!label || lease->group || !settings_limit_groups(&lease->queue->settings))
        return;
    struct groups *groups = &state->store.groups;
    lease->group = label->group ? group_at(groups, label->group)
                                : group_need(groups, lease->queue, label->digest);
    lease->group->leases++;
    lease->group->last_lease = lease->handle;
    group_touch(groups, lease->group);
}

void lease_leave_group(struct state *state, struct lease *lease)
{
    struct group *group = lease->group;
    if (!group)
        return;
    group->leases--;
    group->has_lost_holder = true;
    if (group->last_lease == lease->handle)
        group->last_lease = 0;
    group_touch(&state->store.groups, group);
}
