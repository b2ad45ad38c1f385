#include "daemon/engine/warmth.h"

enum {
    LEAD_US = 100 * 1000,
    /* A job that was put this recently is still in the cache. */
    FRESH_US = 2000 * 1000,
};

static int64_t next_time(struct key warmed, int64_t due)
{
    if (due == NEVER)
        return NEVER;
    /* Half a lead at a time, so that a steady flow of jobs wakes a thread only now and then. */
    return later(due - LEAD_US,
                 warmed.sequence == UINT64_MAX ? warmed.time - LEAD_US / 2 : LONG_AGO);
}

int64_t warm_soon_due(struct engine *engine, struct queue *queue, enum clock_kind clock,
                      int64_t due)
{
    struct key *warmed = &queue->warmed[clock];
    int64_t now = engine->now[clock];
    if (warmed->time > now + LEAD_US)
        *warmed = KEY_FIRST;
    if (next_time(*warmed, due) > now)
        return next_time(*warmed, due);

    job_handle jobs[WALK_STEP_MAX];
    size_t count = order_after(&queue->jobs[STATE_WAITING][clock], &engine->store.jobs, *warmed,
                               jobs, WALK_STEP_MAX);
    size_t at = 0;
    for (; at < count; at++) {
        const struct job *job = engine_job(engine, jobs[at]);
        bool is_fresh = (int64_t)job->sequence / SEQUENCES_PER_US > steady_now(engine) - FRESH_US;
        if (job->time > now + LEAD_US || (!is_fresh && !journal_warm(engine->journal, job->body)))
            break;
        *warmed = (struct key){job->time, job->sequence};
    }
    engine->steps_left -= (int)at / 4;
    if (at == WALK_STEP_MAX)
        return now;
    *warmed = (struct key){now + LEAD_US, UINT64_MAX};
    return next_time(*warmed, due);
}
