#include "daemon/engine/state/replay.h"

#include "daemon/engine/state/apply.h"
#include "daemon/engine/state/job.h"
#include "daemon/engine/state/limits.h"
#include "daemon/engine/state/notices.h"
#include "daemon/engine/state/sources.h"
#include "daemon/engine/state/sweep.h"

struct replay_progress {
    struct state *state;
    uint64_t rounds;
    /* Once memory has run out, the jobs are only counted. */
    int64_t jobs, jobs_max;
};

static void keep_saved_lease(struct state *state, const struct saved_lease *lease)
{
    size_t count = state->saved_lease_count++;
    if (!(count & (count - 1)))
        state->saved_leases = memory_resize(&state->store.memory, state->saved_leases,
                                            (2 * count + 1) * sizeof *lease);
    state->saved_leases[count] = *lease;
}

static void replay_record(struct state *state, const struct record *record, record_ref ref)
{
    /* A job that is not found was in a segment that is gone, and is ended or copied further on. */
    job_handle job = record->type <= RECORD_END ? find_job(state, record->digest) : 0;
    switch (record->type) {
    case RECORD_JOB:
        apply_job(state, record, ref, record->has_progress, job);
        break;
    case RECORD_STATUS:
        if (job)
            apply_status(state, record, ref, job);
        break;
    case RECORD_END:
        if (job)
            apply_end(state, job);
        break;
    case RECORD_QUEUE:
        sweep_restore(state, apply_queue(state, record, ref), record->of_queue.sweep);
        break;
    case RECORD_CHECKPOINT:
        if (record->checkpoint->running && record->checkpoint->running != state->checkpoint.running)
            state->saved_lease_count = 0;
        state->checkpoint = *record->checkpoint;
        break;
    case RECORD_LEASE:
        keep_saved_lease(state, record->lease);
        break;
    case RECORD_NOTICE:
        apply_notice(state, record, ref);
        break;
    case RECORD_SOURCE:
        apply_source(state, record, ref);
        break;
    case RECORD_EVENT:
        break;
    }
}

static void expect_records(void *context, const struct digest *digests, size_t count)
{
    struct replay_progress *progress = context;
    struct state *state = progress->state;
    if (!progress->jobs_max && !limits_allow_replay(state, ++progress->rounds))
        progress->jobs = progress->jobs_max = (int64_t)state->store.jobs.records.count + 1;
    prefetch_jobs(state, digests, count);
}

static void visit_record(void *context, const struct record *record, record_ref ref)
{
    struct replay_progress *progress = context;
    if (!progress->jobs_max) {
        replay_record(progress->state, record, ref);
        return;
    }
    progress->jobs += (record->type == RECORD_JOB) - (record->type == RECORD_END);
    progress->jobs_max = later(progress->jobs_max, progress->jobs);
}

bool replay_journal(struct state *state, struct error *err)
{
    struct replay_progress progress = {.state = state};
    struct journal_visitor visitor = {&progress, expect_records, visit_record};
    return journal_replay(state->journal, visitor, state->setup.payload_bytes_max, err) &&
           (!progress.jobs_max || limits_refuse_start(state, (uint64_t)progress.jobs_max, err));
}
