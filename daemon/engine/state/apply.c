#include "daemon/engine/state/apply.h"

#include "daemon/engine/state/job.h"
#include "daemon/engine/state/series.h"

#include <xxhash.h>

static void link_job(struct state *state, job_handle job)
{
    store_link_job(&state->store, job);
    enum job_state job_state = state_job(state, job)->state;
    const struct detail *detail = state_detail(state, job);
    if (state_has_ended(job_state))
        store_set_deadline(&state->store, job, detail ? detail->progress.since : 1);
    else if (job_state == STATE_READY ||
             (job_state == STATE_WAITING && detail && detail->progress.retrying))
        store_set_deadline(&state->store, job, expiry_of(state, job));
    touch_lane(state, state_lane_of(state, job));
}

static void set_status(struct state *state, job_handle job, const struct job_status *status)
{
    struct job *placed = state_job(state, job);
    job_set_status(&state->store.jobs, placed, status);
    if (status->state <= STATE_READY)
        job_set_state(placed, status->time.us <= state->now[status->time.clock] ? STATE_READY
                                                                                : STATE_WAITING);
    if (state->last_sweep < status->progress.sweep)
        state->last_sweep = status->progress.sweep;
}

void shift_job(struct state *state, job_handle job, enum job_state job_state)
{
    assert(state_job(state, job)->state <= STATE_LEASED && job_state <= STATE_LEASED);
    store_unlink_job(&state->store, job);
    job_set_state(state_job(state, job), job_state);
    link_job(state, job);
}

void unblock_job(struct state *state, job_handle job)
{
    store_unlink_job(&state->store, job);
    *job_lease(&state->store.jobs, state_job(state, job)) = 0;
    link_job(state, job);
}

struct lease *lease_of(struct state *state, job_handle job)
{
    uint32_t lease = *job_lease(&state->store.jobs, state_job(state, job));
    return lease ? pool_at(&state->leases, lease) : NULL;
}

static void unlink_job(struct state *state, job_handle job, enum job_state next_state)
{
    struct lease *lease = lease_of(state, job);
    assert(!lease || lease->job == job);
    if (lease && next_state != STATE_LEASED)
        lease_lose_job(lease);
    store_unlink_job(&state->store, job);
}

static void release_job(struct state *state, job_handle job, enum job_state next_state)
{
    journal_release(state->journal, records_of_job(state, job));
    touch_lane(state, state_lane_of(state, job));
    unlink_job(state, job, next_state);
}

void apply_end(struct state *state, job_handle job)
{
    release_job(state, job, STATE_DONE);
    struct lease *lease = lease_of(state, job);
    if (lease)
        lease->job = 0;
    store_remove_job(&state->store, job);
}

uint64_t hash_url(struct text url)
{
    return XXH3_64bits(url.data, url.size) | 1;
}

/* Which circuit breaker a lane has depends on whether all its jobs have one URL. */
static void note_url(struct lane *lane, struct text url)
{
    uint64_t hash = hash_url(url);
    if (lane->job_count && hash != lane->url_hash)
        hash = URLS_MIXED;
    lane->is_rerouted |= hash != lane->url_hash;
    lane->url_hash = hash;
}

static void note_names(struct queue *queue, const struct record *record)
{
    const struct job_options *options = record->job.options;
    size_t size = record->job.id.size + (options ? options->group.size : 0);
    queue->name_bytes_max = (uint16_t)MAX(queue->name_bytes_max, size);
    queue->has_had_headers |= options && options->headers.size;
}

/* Those that RAM has to know. */
static void take_options(struct state *state, job_handle job, const struct record *record)
{
    struct store *store = &state->store;
    const struct job_options *options = record->job.options;
    if (options->group.size)
        store_label_job(store, job, digest_of_group(state, options->group));
    if (options->expires_us)
        job_need_detail(&store->jobs, state_job(state, job))->expires_us = options->expires_us;
    if (options_repeat(options)) {
        struct series *series = memory_resize(&store->memory, NULL, sizeof *series);
        *series = series_of(state, record);
        job_need_detail(&store->jobs, state_job(state, job))->series = series;
        store->series_count++;
    }
}

job_handle apply_job(struct state *state, const struct record *record, record_ref ref,
                     bool has_progress, job_handle old)
{
    struct store *store = &state->store;
    const struct job_options *options = record->job.options;
    struct lane *lane = store_need_lane(store, store_need_queue(store, record->queue),
                                        options ? options->destination : TEXT(""));
    if (options && options->destination.size)
        note_url(lane, options->url);
    note_names(lane->queue, record);
    job_handle job = old ? old : store_add_job(store, record->digest, lane);
    if (old) {
        release_job(state, old, record->status.state);
        store_renew_job(store, old, lane);
    }
    state_job(state, job)->body = ref;
    if (has_progress)
        state_job(state, job)->body_has_progress = true;
    journal_hold(state->journal, records_of_job(state, job));
    if (state->checkpoint.sequence < record->status.sequence)
        state->checkpoint.sequence = record->status.sequence;
    set_status(state, job, &record->status);
    if (options)
        take_options(state, job, record);
    link_job(state, job);
    return job;
}

void apply_status(struct state *state, const struct record *record, record_ref ref, job_handle job)
{
    unlink_job(state, job, record->status.state);
    enum last_error_change change = record->last_error.change;
    if (change == LAST_ERROR_SET || (change == LAST_ERROR_CLEAR && state_detail(state, job))) {
        struct detail *detail = job_need_detail(&state->store.jobs, state_job(state, job));
        journal_release(state->journal, records_of_job(state, job));
        detail->last_error = change == LAST_ERROR_SET ? ref : 0;
        journal_hold(state->journal, records_of_job(state, job));
    }
    set_status(state, job, &record->status);
    link_job(state, job);
}

struct queue *apply_queue(struct state *state, const struct record *record, record_ref ref)
{
    struct queue *queue = store_need_queue(&state->store, record->queue);
    bool is_blank =
        fields_equal(setting_fields, record->of_queue.settings, &(struct settings){0}) &&
        !record->of_queue.sweep;
    store_set_settings(&state->store, queue, record->of_queue.settings);
    journal_release(state->journal, (struct live_records){.first = queue->settings_record});
    queue->settings_record = is_blank ? 0 : ref;
    journal_hold(state->journal, (struct live_records){.first = queue->settings_record});
    touch_lane(state, queue->main);
    return queue;
}
