#include "daemon/engine/lease.h"

#include "daemon/engine/changes.h"

#include <stdlib.h>
#include <xxhash.h>

struct lease *lease_begin(struct engine *engine, job_handle job, uint32_t attempts_max)
{
    uint32_t handle = pool_take(&engine->leases);
    struct lease *lease = pool_at(&engine->leases, handle);
    const struct detail *detail = engine_detail(engine, job);
    *lease = (struct lease){
        .handle = handle,
        .job = job,
        .attempt = (detail ? detail->history.attempts : 0) + 1,
        .attempts_max = attempts_max,
    };
    shift_job(engine, job, STATE_LEASED);
    engine_job(engine, job)->late = true;
    *job_lease(&engine->store.jobs, engine_job(engine, job)) = handle;
    return lease;
}

struct queue *lease_queue(const struct engine *engine, const struct lease *lease)
{
    return lease->job ? engine_lane_of(engine, lease->job)->queue : NULL;
}

static struct instant retry_time(struct engine *engine, const struct lease *lease,
                                 const struct ending *ending)
{
    if (ending->kind == ENDING_DEFERRED)
        return ending->retry;
    engine->random++;
    int64_t wait = settings_backoff_us(&lease_queue(engine, lease)->settings, lease->attempt,
                                       XXH3_64bits(&engine->random, sizeof engine->random));
    return (struct instant){steady_now(engine) + later(wait, ending->retry.us), STEADY_CLOCK};
}

static void fail(struct engine *engine, const struct lease *lease, struct job_status *status,
                 const struct ending *ending)
{
    struct queue *queue = lease_queue(engine, lease);
    int64_t attempts_max =
        setting_or(lease->attempts_max, setting_or(queue->settings.attempts, ATTEMPTS_DEFAULT));
    if (ending->kind == ENDING_FATAL || lease->attempt >= attempts_max) {
        end_firing(engine, lease->job, status, STATE_DEAD, ending->error);
        return;
    }
    /* The first lapse is most likely the subscriber's fault, so the job keeps its place. */
    if (ending->kind != ENDING_LAPSED || status->history.lapsed) {
        struct instant due = status_due(status);
        status->history.due = due.us;
        status->history.due_clock = (uint8_t)due.clock;
        status->history.retrying = true;
        status->time = retry_time(engine, lease, ending);
    }
    if (ending->kind == ENDING_LAPSED)
        status->history.lapsed = true;
    store_count(&engine->store, queue, COUNTER_RETRIED);
    log_step(engine, lease->job, TEXT(""), "failed, and will be retried");
    change_job(engine, lease->job, status, NOTE_SET, ending->error);
}

static void settle(struct engine *engine, const struct lease *lease, const struct ending *ending)
{
    struct job_status status = status_of(engine, lease->job);
    status.state = STATE_WAITING;
    if (ending->kind == ENDING_RELEASED) {
        log_step(engine, lease->job, TEXT(""), "released");
        change_job(engine, lease->job, &status, NOTE_KEEP, TEXT(""));
        return;
    }
    status.history.attempts = lease->attempt;
    if (ending->kind == ENDING_DONE) {
        store_count(&engine->store, lease_queue(engine, lease), COUNTER_ACKED);
        end_firing(engine, lease->job, &status, STATE_DONE, TEXT(""));
    } else {
        fail(engine, lease, &status, ending);
    }
}

void lease_end(struct engine *engine, struct lease *lease, const struct ending *ending)
{
    if (lease->job)
        settle(engine, lease, ending);
    list_remove(&lease->in_list);
    pool_give(&engine->leases, lease->handle);
}

void lease_end_soon(struct engine *engine, struct lease *lease, const struct ending *ending)
{
    lease->ending = *ending;
    lease->ending.error.data =
        ending->error.size ? memory_string(&engine->store.memory, ending->error) : NULL;
    list_append(&engine->ending_leases, &lease->in_list);
}

void leases_run(struct engine *engine)
{
    for (struct list *node;
         engine->steps_left-- > 0 && (node = list_first(&engine->ending_leases));) {
        struct lease *lease = OWNER(node, struct lease, in_list);
        struct ending ending = lease->ending;
        struct queue *queue = lease_queue(engine, lease);
        if (queue && queue_is_frozen(queue)) {
            list_append(&queue->waiting_leases, node);
            continue;
        }
        enum journal_answer room =
            queue ? journal_reserve(engine->journal, JOB_CHANGE_BYTES_MAX + ending.error.size,
                                    ending_use(&ending))
                  : JOURNAL_YES;
        if (room == JOURNAL_NO) {
            /* One behind it may still fit, and free some room. */
            wait_for_disk(engine, &engine->on_disk.leases, node);
        } else if (room == JOURNAL_LATER) {
            list_splice(&engine->on_disk.leases, &engine->ending_leases);
            retry_disk_later(engine);
        } else {
            lease_end(engine, lease, &ending);
            free((char *)ending.error.data);
        }
    }
}

void leases_discard(struct list *list)
{
    LIST_EACH (node, list)
        free((char *)OWNER(node, struct lease, in_list)->ending.error.data);
}
