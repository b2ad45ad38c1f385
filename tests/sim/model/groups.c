/* The limits on a queue's and a group's deliveries, and strict order. */

#include "tests/sim/fakes/kernel.h"
#include "tests/sim/model/model.h"

enum { RATE_SLACK_US = 201 };

static int group_number(const char *group)
{
    return (group[1] - '0') % MODEL_GROUPS;
}

unsigned model_group_bit(const char *group)
{
    return group ? 1U << group_number(group) : 0;
}

bool model_limits_groups(const struct model_queue *queue)
{
    return queue->settings.group_concurrency || queue->settings.group_rate.count;
}

static bool is_strict(const struct model_job *job)
{
    return job->group && job->queue->settings.group_concurrency == 1;
}

static bool may_have_started(const struct model_job *job)
{
    return job->firing->went_out || job->attempts || job->is_stored_as_started;
}

static bool is_pending_in(const struct model_job *job, const char *group)
{
    return job->exists && job->state == STATE_WAITING && job->group == group;
}

bool model_holds_back(const struct model_job *holder, const struct model_job *job)
{
    if (holder->queue != job->queue || !is_strict(job) || !is_pending_in(holder, job->group) ||
        holder->firing == job->firing || may_have_started(job))
        return false;
    const struct firing *firing = holder->firing;
    /* A lease is not stored. After a crash its job is first by its time, until that order changes.
     */
    bool is_first = !firing->began_unordered && job->queue->reordered_in <= firing->run &&
                    !world.weather.wall_steps;
    bool is_remembered =
        holder->attempts || holder->is_stored_as_started || firing->run == model.run || is_first;
    return firing->held_group == job->group &&
           firing->strict_since == job->queue->settings.strict_since && is_remembered;
}

/* With `surely`, only those that the engine has to count. */
static int64_t leases_of(const struct model_queue *queue, const char *group, bool surely)
{
    int64_t count = 0;
    EACH (struct model_lease, lease, queue->leases) {
        bool is_there = lease->job->lease == lease && lease->job->group == group;
        /* When the limits change, a lease with no group joins its job's, and stays if it goes
         * stale. */
        is_there |= !lease->group && lease->later_groups & model_group_bit(group);
        bool counts = surely ? lease->group == group && lease->was_limited
                             : lease->group == group || is_there || !lease->was_limited;
        count += !lease->is_over && (!group || counts);
    }
    return count;
}

static int64_t *delivered_at(const struct model_job *job)
{
    return &job->queue->group_delivered_at[group_number(job->group)];
}

static int64_t interval_us(struct rate rate)
{
    return rate.count ? rate.per_us / rate.count : 0;
}

static void admit_to_group(const struct model_job *job)
{
    const struct model_queue *queue = job->queue;
    const struct model_settings *settings = &queue->settings;
    insist(leases_of(queue, job->group, true) < setting_or(settings->group_concurrency, NEVER) ||
               fake_kernel.memory_failed,
           "%s %s goes out past its group's concurrency", queue->name, job->id);
    insist(!*delivered_at(job) || model.now[STEADY_CLOCK] - *delivered_at(job) + RATE_SLACK_US >=
                                      interval_us(settings->group_rate),
           "%s %s goes out faster than its group's rate", queue->name, job->id);
    *delivered_at(job) = model.now[STEADY_CLOCK];
    EACH (struct model_job, other, queue->jobs)
        insist(!model_holds_back(other, job),
               "strict order: %s %s goes out while %s holds its group", queue->name, job->id,
               other->id);

    bool is_only_holder = is_strict(job);
    EACH (struct model_job, other, queue->jobs)
        is_only_holder &= other == job || !is_pending_in(other, job->group) ||
                          !(other->attempts || other->is_stored_as_started);
    struct firing *firing = job->firing;
    firing->began_unordered =
        firing->went_out && firing->run == model.run &&
        (firing->began_unordered || firing->strict_since != settings->strict_since);
    firing->held_group = is_only_holder ? job->group : NULL;
    firing->strict_since = settings->strict_since;
    firing->run = model.run;
}

void model_admit(struct model_lease *lease)
{
    const struct model_job *job = lease->job;
    struct model_queue *queue = job->queue;
    for (guint at = queue->leases->len; at--;)
        if (((struct model_lease *)queue->leases->pdata[at])->is_over)
            g_ptr_array_remove_index_fast(queue->leases, at);
    insist(leases_of(queue, NULL, true) < setting_or(queue->settings.concurrency, NEVER) ||
               fake_kernel.memory_failed,
           "%s %s goes out past its queue's concurrency", queue->name, job->id);
    if (job->group)
        admit_to_group(job);
    lease->group = job->group;
    lease->was_limited = model_limits_groups(queue);
    g_ptr_array_add(queue->leases, lease);
}

bool model_is_admitted(const struct model_job *job)
{
    const struct model_queue *queue = job->queue;
    const struct model_settings *settings = &queue->settings;
    int64_t rested_from = model.now[STEADY_CLOCK] - interval_us(settings->group_rate);
    if (leases_of(queue, NULL, false) >= setting_or(settings->concurrency, NEVER) ||
        (settings->group_rate.count && rested_from <= later(model.started_at, queue->rate_set_at)))
        return false;
    if (!job->group || !model_limits_groups(queue))
        return true;
    EACH (struct model_job, other, queue->jobs) {
        if (other == job || !is_pending_in(other, job->group))
            continue;
        bool is_ready = model_state(other) == STATE_READY;
        if (is_strict(job) && (may_have_started(other) || model_is_blocked(other)) &&
            (!is_ready || model_is_blocked(other)))
            return false;
        /* A job that was due keeps its group's turn while its endpoint is busy, even if the wall
         * clock has gone back since. */
        if ((is_ready || other->was_in_step) && model_destination(other) != model_destination(job))
            return false;
    }
    return leases_of(queue, job->group, false) < setting_or(settings->group_concurrency, NEVER) &&
           (!settings->group_rate.count || rested_from > *delivered_at(job));
}

void model_mark_as_started(struct model_job *job)
{
    /* The model has purged it at once, and the engine is on its way. */
    if (!job->exists || job->state != STATE_WAITING)
        return;
    insist(job->lease || job->was_in_step || model_skip_time(job) > model.now[STEADY_CLOCK],
           "%s %s starts though it was missed", job->queue->name, job->id);
    model_touch_firing(job);
    job->is_stored_as_started = true;
}
