#include "daemon/engine/state/readahead.h"

enum {
    LEAD_US = 100 * 1000,
    /* A job that was put this recently is still in the cache. */
    FRESH_US = 2000 * 1000,
};

static int64_t next_time(struct key read_ahead_to, int64_t due)
{
    if (due == NEVER)
        return NEVER;
    /* Half a lead at a time, so that a steady flow of jobs wakes a thread only now and then. */
    return later(due - LEAD_US, read_ahead_to.sequence == UINT64_MAX
                                    ? read_ahead_to.time - LEAD_US / 2
                                    : LONG_AGO);
}

int64_t read_ahead_soon_due(struct state *state, struct queue *queue, enum clock_kind clock,
                            int64_t due)
{
    struct key *read_ahead_to = &queue->read_ahead_to[clock];
    int64_t now = state->now[clock];
    if (read_ahead_to->time > now + LEAD_US)
        *read_ahead_to = KEY_FIRST;
    if (next_time(*read_ahead_to, due) > now)
        return next_time(*read_ahead_to, due);

    job_handle jobs[WALK_STEP_MAX];
    size_t count = order_after(&queue->jobs[STATE_WAITING][clock], &state->store.jobs,
                               *read_ahead_to, jobs, WALK_STEP_MAX);
    size_t at = 0;
    for (; at < count; at++) {
        const struct job *job = state_job(state, jobs[at]);
        bool is_fresh = (int64_t)job->sequence / SEQUENCES_PER_US > steady_now(state) - FRESH_US;
        if (job->time > now + LEAD_US ||
            (!is_fresh && !journal_will_read(state->journal, job->body)))
            break;
        *read_ahead_to = (struct key){job->time, job->sequence};
    }
    budget_spend(&state->budget, at / 4);
    if (at == WALK_STEP_MAX)
        return now;
    *read_ahead_to = (struct key){now + LEAD_US, UINT64_MAX};
    return next_time(*read_ahead_to, due);
}
