#include "daemon/engine/lease.h"

#include "daemon/engine/changes.h"
#include "daemon/engine/repeat.h"
#include "daemon/engine/sweep.h"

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

static struct queue *lease_queue(const struct engine *engine, const struct lease *lease)
{
    return engine_lane_of(engine, lease->job)->queue;
}

static bool is_last_attempt(const struct engine *engine, const struct lease *lease)
{
    int64_t of_queue = setting_or(lease_queue(engine, lease)->settings.attempts, ATTEMPTS_DEFAULT);
    return lease->attempt >= setting_or(lease->attempts_max, of_queue);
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

static bool comes_after_next_firing(const struct engine *engine, job_handle job,
                                    const struct job_status *status, struct instant retry)
{
    const struct detail *detail = engine_detail(engine, job);
    if (!detail || !detail->repeat)
        return false;
    struct instant next = repeat_next(engine, detail->repeat, status_due(status));
    return next.us != NEVER && as_steady(engine, retry) >= as_steady(engine, next);
}

static void fail(struct engine *engine, const struct lease *lease, struct job_status *status,
                 const struct ending *ending)
{
    struct history *history = &status->history;
    enum ending_kind kind = ending->kind;
    bool is_unanswered = kind >= ENDING_LAPSED && kind <= ENDING_ABANDONED;
    bool is_last = kind == ENDING_FATAL || is_last_attempt(engine, lease);
    if (is_last && is_unanswered && kind != ENDING_LAPSED) {
        history->attempts--;
        is_last = false;
    }
    /* The first lapse is most likely the subscriber's fault, so the job keeps its place. */
    bool keeps_place = kind == ENDING_ABANDONED || (is_unanswered && !history->lapsed);
    struct instant retry = keeps_place ? status->time : retry_time(engine, lease, ending);
    if (is_last || (!keeps_place && comes_after_next_firing(engine, lease->job, status, retry))) {
        end_firing(engine, lease->job, status, STATE_DEAD, ending->error);
        return;
    }
    if (!keeps_place)
        status_set_retry(status, retry);
    history->is_suspect =
        kind == ENDING_ABANDONED ? history->lapsed : is_unanswered && history->is_suspect;
    history->lapsed |= is_unanswered;
    store_count(&engine->store, lease_queue(engine, lease), COUNTER_RETRIED);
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

enum journal_answer lease_prepare_end(struct engine *engine, struct lease *lease,
                                      const struct ending *ending, size_t *size)
{
    enum journal_answer answer =
        lease->is_stale ? JOURNAL_YES : sweep_job(engine, lease->job, TEXT(""));
    if (answer != JOURNAL_YES || lease->is_stale)
        return answer;
    *size += JOB_CHANGE_BYTES_MAX + ending->error.size;
    if (!ending->error.size)
        return JOURNAL_YES;
    /* The log names a job that fails for good, so have its id at hand. */
    const struct detail *detail = engine_detail(engine, lease->job);
    bool may_be_last = ending->kind == ENDING_FATAL || is_last_attempt(engine, lease) ||
                       (detail && detail->repeat);
    struct decoded body;
    struct refusal refusal;
    return may_be_last && journal_read(engine->journal, engine_job(engine, lease->job)->body,
                                       CHECK_HEAD, &body, &refusal) == RETRIEVAL_PENDING
               ? JOURNAL_LATER
               : JOURNAL_YES;
}

void lease_end(struct engine *engine, struct lease *lease, const struct ending *ending)
{
    if (!lease->is_stale) {
        *job_lease(&engine->store.jobs, engine_job(engine, lease->job)) = 0;
        settle(engine, lease, ending);
    } else if (lease->job) {
        unblock_job(engine, lease->job);
    }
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
        size_t size = 0;
        enum journal_answer room = lease_prepare_end(engine, lease, &ending, &size);
        if (room != JOURNAL_YES) {
            wait_for_disk(engine, &engine->on_disk.leases, node);
        } else if (size && journal_reserve(engine->journal, size, USE_STATUS) != JOURNAL_YES) {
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
