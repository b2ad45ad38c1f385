#include "daemon/engine/delivery/status.h"

#include "daemon/engine/delivery/throttle.h"

/* Jobs that have been ready for less long are just on their way. */
#define BACKLOG_US_MIN (5 * US_PER_S)
/* A backlog whose queue has finished a job within this long is moving. */
#define PROGRESS_US_MAX (60 * US_PER_S)
enum { JUDGED_LANES_MAX = 16 };

static bool has_acked_since(const struct queue *queue, int64_t time)
{
    return queue->tally.counters[COUNTER_ACKED] && queue->recent.acked_at > time;
}

static bool has_failing_endpoint(const struct scheduler *scheduler, const struct queue *queue)
{
    int count = 0;
    for (const struct lane *lane = queue->main; lane && count++ < JUDGED_LANES_MAX;
         lane = queue_next_lane(queue, lane)) {
        budget_spend(&scheduler->state->budget, lane_destination(lane).size != 0);
        if (lane->job_count && lane_destination(lane).size &&
            webhooks_health(scheduler->webhooks, lane).state >= ENDPOINT_PAUSED)
            return true;
    }
    return false;
}

static enum queue_status status_of_backlog(const struct scheduler *scheduler,
                                           const struct queue *queue)
{
    int64_t now = steady_now(scheduler->state), opens_at = queue_opens_at(scheduler->state, queue);
    /* One who takes jobs with TAKE is seen only by its answers. */
    bool moves = has_acked_since(queue, later(queue->oldest.time, now - PROGRESS_US_MAX));
    if (!moves && !queue->lease_count && !queue->settings.destination.size &&
        lane_has_ready_jobs(queue->main) && !consumers_count(scheduler->consumers, queue))
        return QUEUE_UNSERVED;
    if ((opens_at > now && opens_at != NEVER) || !list_is_empty(&queue->resting_groups))
        return QUEUE_LIMITED;
    return moves || queue->oldest.time > now - PROGRESS_US_MAX ? QUEUE_BEHIND : QUEUE_STALLED;
}

enum queue_status queue_status_of(const struct scheduler *scheduler, const struct queue *queue)
{
    int64_t now = steady_now(scheduler->state);
    if (queue->settings.paused)
        return QUEUE_PAUSED;
    if ((queue->lanes.count || queue->settings.destination.size) &&
        has_failing_endpoint(scheduler, queue))
        return QUEUE_FAILING;
    const uint32_t *jobs = queue->tally.jobs;
    enum queue_status status = QUEUE_IDLE;
    if (jobs[STATE_READY] && queue->oldest.place && queue->oldest.time <= now - BACKLOG_US_MIN)
        status = status_of_backlog(scheduler, queue);
    else if (jobs[STATE_READY] || jobs[STATE_LEASED] ||
             has_acked_since(queue, now - PROGRESS_US_MAX))
        status = QUEUE_ACTIVE;
    struct recent_counts base = recent_base(&queue->recent, now), latest = queue->recent.latest;
    if (latest.retried - base.retried > latest.acked - base.acked)
        return MAX(status, QUEUE_RETRYING);
    return jobs[STATE_DEAD] ? MAX(status, QUEUE_HAS_DEAD) : status;
}
