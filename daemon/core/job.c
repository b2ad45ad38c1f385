#include "daemon/core/job.h"

struct detail *job_need_detail(struct jobs *jobs, struct job *job)
{
    if (!job->has_detail) {
        uint32_t handle = pool_take(&jobs->details);
        *(struct detail *)pool_at(&jobs->details, handle) = (struct detail){.lease = job->link};
        job->link = handle;
        job->has_detail = true;
    }
    return pool_at(&jobs->details, job->link);
}

struct job_status job_status(const struct jobs *jobs, const struct job *job)
{
    const struct detail *detail = job_detail(jobs, job);
    return (struct job_status){
        .sequence = job->sequence,
        .time = {job->time, job->clock},
        .state = job->state,
        .late = job->late,
        .history = detail ? detail->history : (struct history){0},
    };
}

void job_set_status(struct jobs *jobs, struct job *job, const struct job_status *status)
{
    job->time = status->time.us;
    job->sequence = status->sequence & SEQUENCE_MASK;
    job->state = status->state & 7;
    job->clock = status->time.clock & 1;
    job->late = status->late;
    if (job->has_detail || !history_is_blank(&status->history))
        job_need_detail(jobs, job)->history = status->history;
}
