#include "daemon/core/job.h"

void jobs_init(struct jobs *jobs, struct memory *memory)
{
    jobs->change_count = 0;
    pool_init(&jobs->records, memory, sizeof(struct job));
    pool_init(&jobs->details, memory, sizeof(struct detail));
    pool_init(&jobs->labels, memory, sizeof(struct label));
    pool_init(&jobs->leaves, memory, ORDER_LEAF_BYTES);
    pool_init(&jobs->first_leaves, memory, ORDER_FIRST_LEAF_BYTES);
}

void jobs_deinit(struct jobs *jobs)
{
    pool_deinit(&jobs->first_leaves);
    pool_deinit(&jobs->leaves);
    pool_deinit(&jobs->labels);
    pool_deinit(&jobs->details);
    pool_deinit(&jobs->records);
}

bool jobs_trim(struct jobs *jobs)
{
    return pool_trim(&jobs->records) || pool_trim(&jobs->details) || pool_trim(&jobs->labels) ||
           pool_trim(&jobs->leaves) || pool_trim(&jobs->first_leaves);
}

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
        .progress = detail ? detail->progress : (struct progress){0},
    };
}

void job_set_status(struct jobs *jobs, struct job *job, const struct job_status *status)
{
    job->time = status->time.us;
    job->all_bits = (status->sequence & SEQUENCE_MASK) | JOB_BITS(state, status->state) |
                    JOB_BITS(clock, status->time.clock) | JOB_BITS(late, status->late) |
                    JOB_BITS(has_detail, job->has_detail) | JOB_BITS(has_label, job->has_label) |
                    JOB_BITS(body_has_progress, job->body_has_progress);
    if (job->has_detail || !progress_is_blank(&status->progress))
        job_need_detail(jobs, job)->progress = status->progress;
}
