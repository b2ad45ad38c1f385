#include "daemon/engine/delivery/throttle.h"

#include "daemon/engine/state/sweep.h"

enum {
    /* A rate makes up for a wake-up that was this late, or a high one could never be reached. */
    RATE_SLACK_NS = 200 * 1000,
    /* A faster rate waits one interval after a restart. A queue's slower one stores where it is. */
    RATE_UNSAVED_NS_MAX = 1000 * 1000 * 1000,
};

static int64_t interval_ns(struct rate rate)
{
    return rate.count ? (rate.per_us * 1000 + rate.count - 1) / rate.count : 0;
}

static int64_t running_ns(const struct state *state)
{
    return (steady_now(state) - state->started_at) * 1000;
}

/* The last delivery may have been just before this run started. */
static int64_t first_wait_ns(const struct state *state, const struct queue *queue)
{
    int64_t stored_us = later(0, queue->settings.rate_opens_at - state->started_at);
    stored_us = earlier(stored_us, queue->settings.rate.per_us);
    return earlier(interval_ns(queue->settings.rate), later(RATE_UNSAVED_NS_MAX, stored_us * 1000));
}

int64_t queue_opens_at(const struct state *state, const struct queue *queue)
{
    const struct settings *settings = &queue->settings;
    if (settings->paused || sweep_holds_deliveries(queue) || state->phase != ENGINE_RUNNING ||
        (settings->concurrency && queue->lease_count >= settings->concurrency) ||
        (queue->started.count && settings_limit_groups(settings)))
        return NEVER;
    int64_t rate_ns = queue->rate_next_ns ? queue->rate_next_ns : first_wait_ns(state, queue);
    rate_ns = later(rate_ns, earlier(interval_ns(settings->group_rate), RATE_UNSAVED_NS_MAX));
    return state->started_at + later(settings->restart_grace_us, rate_ns / 1000);
}

void queue_rate_changed(const struct state *state, struct queue *queue)
{
    queue->rate_next_ns = later(
        1, earlier(queue->rate_next_ns, running_ns(state) + interval_ns(queue->settings.rate)));
}

/* The time that a delivery counts as, if it was allowed from `allowed_ns`. That lies ahead for a
 * group that got its turn under a higher rate, and else only by what microseconds round off. */
static int64_t delivery_ns(const struct state *state, int64_t allowed_ns)
{
    int64_t late_ns = running_ns(state) - allowed_ns;
    return late_ns > -1000 && late_ns <= RATE_SLACK_NS ? allowed_ns : running_ns(state);
}

void queue_spend_rate(const struct state *state, struct queue *queue)
{
    int64_t interval = interval_ns(queue->settings.rate);
    if (!interval)
        return;
    queue->rate_next_ns = delivery_ns(state, queue->rate_next_ns) + interval;
    if (interval > RATE_UNSAVED_NS_MAX) {
        queue->settings.rate_opens_at = state->started_at + queue->rate_next_ns / 1000;
        queue->rate_is_unsaved = true;
    }
}

static int64_t group_opens_ns(const struct group *group)
{
    return group->spent_ns + interval_ns(group->queue->settings.group_rate);
}

int64_t group_opens_at(const struct state *state, const struct group *group)
{
    return state->started_at + group_opens_ns(group) / 1000;
}

void group_spend_rate(const struct state *state, struct group *group)
{
    if (group->queue->settings.group_rate.count)
        group->spent_ns = delivery_ns(state, group_opens_ns(group));
}
