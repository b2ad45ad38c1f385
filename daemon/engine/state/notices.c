#include "daemon/engine/state/notices.h"

#include "daemon/engine/state/events.h"
#include "daemon/engine/state/job.h"
#include "daemon/engine/state/limits.h"
#include "protocol/json.h"
#include "protocol/names.h"
#include "protocol/times.h"

#include <sodium.h>
#include <stdlib.h>
#include <xxhash.h>

#define ID_PREFIX "notice-"

enum { SENT_NOTICES_MAX = 64, RETRY_US = 1000 * 1000, NOTICE_PLAIN_BYTES_MAX = 80 };

struct notice {
    struct name name; /* its digest, whose low half is of its job and the high half of the firing */
    struct list in_list;
    record_ref ref;
    uint64_t batch; /* it is sent only once this is durable */
};

static struct notice *find_notice(const struct state *state, const struct digest *digest)
{
    struct name *name = names_find(&state->notices.all, BYTES_OF(*digest));
    return name ? OWNER(name, struct notice, name) : NULL;
}

static struct notice *first_in(const struct list *list)
{
    return list_is_empty(list) ? NULL : OWNER(list_first(list), struct notice, in_list);
}

static void set_ref(struct state *state, struct notice *notice, record_ref ref)
{
    journal_release(state->journal, (struct live_records){.first = notice->ref});
    notice->ref = ref;
    journal_hold(state->journal, (struct live_records){.first = ref});
}

static void remove_notice(struct state *state, struct notice *notice)
{
    list_remove(&notice->in_list);
    names_remove(&state->notices.all, &notice->name);
    free(notice);
}

void apply_notice(struct state *state, const struct record *record, record_ref ref)
{
    struct notice *notice = find_notice(state, &record->digest);
    if (!notice && record->queue.size) {
        notice = memory_zeroed(&state->store.memory, sizeof *notice);
        names_add(&state->notices.all, &state->store.memory, &notice->name,
                  BYTES_OF(record->digest));
        list_append(&state->notices.fresh, &notice->in_list);
    }
    if (notice)
        set_ref(state, notice, record->queue.size ? ref : 0);
    if (notice && !record->queue.size)
        remove_notice(state, notice);
}

bool copy_notice_if_owed(struct state *state, const struct record *record, record_ref ref)
{
    struct notice *notice = find_notice(state, &record->digest);
    if (!notice || notice->ref != ref)
        return true;
    if (journal_reserve(state->journal, journal_record_size(ref), USE_COMPACTION) != JOURNAL_YES)
        return false;
    set_ref(state, notice, state_append(state, record));
    return true;
}

size_t notice_bytes_max(const struct queue *queue)
{
    return NOTICE_PLAIN_BYTES_MAX + queue->settings.on_dead.size + queue->name.text.size +
           queue->name_bytes_max;
}

void promise_notices(struct state *state, struct queue *queue)
{
    const uint32_t *jobs = queue->tally.jobs;
    size_t count = queue->settings.on_dead.size
                       ? jobs[STATE_WAITING] + jobs[STATE_READY] + jobs[STATE_LEASED]
                       : 0;
    int64_t bytes = (int64_t)(count * notice_bytes_max(queue));
    journal_promise(state->journal, bytes - queue->promised_bytes);
    queue->promised_bytes = bytes;
}

static bool is_notice_id(struct text id)
{
    struct digest digest;
    size_t size = 0;
    return id.size == NOTICE_ID_BYTES && text_starts_with(id, TEXT(ID_PREFIX)) &&
           sodium_hex2bin((unsigned char *)&digest, sizeof digest, id.data + strlen(ID_PREFIX),
                          2 * sizeof digest, NULL, &size, NULL) == 0;
}

/* A series that is moved back can lose one due time twice: only `failed_firings` then differs. */
static struct digest digest_of_notice(const struct job *job, const struct job_status *status)
{
    const struct progress *progress = &status->progress;
    int64_t firing[] = {(int64_t)status->sequence, progress->firing, progress->since,
                        status_due(status).us, progress->failed_firings};
    return (struct digest){job->digest.high, XXH3_64bits(firing, sizeof firing)};
}

/* Only one for each job has its room set aside. */
static bool is_one_too_many(struct state *state, const struct record *record)
{
    return names_next(&state->notices.all, BYTES_OF(record->digest.low), TEXT("")) &&
           !(journal_may_grow(state->journal, record_bytes_max(record)) &&
             limits_allow_notice(state));
}

void owe_notice(struct state *state, job_handle job, const struct job_status *status,
                struct job_event event)
{
    const struct queue *queue = state_lane_of(state, job)->queue;
    struct decoded body;
    struct error err;
    if (journal_read(state->journal, state_job(state, job)->body, CHECK_HEAD, &body, &err) ==
        RETRIEVAL_DONE)
        event_name_job(&event, &body.record);
    else
        body.record.job.options = NULL;
    const struct job_options *options = body.record.job.options;
    /* Those who read the other queue may lack the right to this one's URLs. */
    if (queue->settings.url.size || (options && options->url.size))
        event.error = without_answers_body(event.error);
    if (!journal_may_grow(state->journal, notice_bytes_max(queue) + event.error.size))
        event.error = TEXT("");
    event.queue = queue->name.text;
    event.trace = TEXT("");
    event.next_us = 0;

    char bytes[EVENT_BYTES_MAX];
    struct record record = {
        .type = RECORD_NOTICE,
        .digest = digest_of_notice(state_job(state, job), status),
        .queue = queue->settings.on_dead,
        .event.bytes = {bytes, (size_t)(event_put_first(bytes, &event) - bytes)},
    };
    if (is_notice_id(event.id) || find_notice(state, &record.digest) ||
        is_one_too_many(state, &record))
        return;
    apply_notice(state, &record, state_append(state, &record));
    find_notice(state, &record.digest)->batch = journal_last_batch(state->journal);
}

/* Its error is cut, or left out, if the payload would else be too large. */
static void describe(const struct state *state, struct job_event event, struct buffer *out)
{
    char due[INSTANT_TEXT_MAX];
    instant_format(due, event.due_us);
    for (;; event.error = text_cut(event.error, event.error.size / 2)) {
        buffer_take(out, buffer_size(out));
        json_add_opening(out, NULL, "{");
        json_add_text(out, "queue", event.queue);
        json_add_text(out, "id", event.id);
        json_add_text(out, "group", event.group);
        json_add_text(out, "event",
                      text_of(event_names[event.kind == EVENT_DEAD ? EVENT_DEAD : EVENT_EXPIRED]));
        json_add_text(out, "due", text_of(due));
        json_add_number(out, "attempts", event.attempt);
        json_add_text(out, "last_error", event.error);
        buffer_add(out, TEXT("}"));
        if (buffer_size(out) <= state->setup.payload_bytes_max || !event.error.size)
            return;
    }
}

static void retry_fired(void *context, struct timer *timer)
{
    (void)timer;
    struct notices *notices = &((struct state *)context)->notices;
    list_splice(&notices->retried, &notices->refused);
}

/* Its neighbours would most likely fare no better, so they wait too. */
static void put_off(struct state *state, struct notice *notice)
{
    struct notices *notices = &state->notices;
    list_append(&notices->refused, &notice->in_list);
    list_splice(&notices->retried, &notices->refused);
    list_splice(&notices->refused, &notices->retried);
    notices->retry.fire = retry_fired;
    if (!timer_is_set(&notices->retry))
        set_timer(state, &notices->retry, steady_now(state) + RETRY_US);
}

static struct notice *next_to_send(const struct state *state)
{
    const struct notices *notices = &state->notices;
    if (!notices->all.count || notices->sent_count == SENT_NOTICES_MAX ||
        state->phase != ENGINE_RUNNING || notices->awaits_disk)
        return NULL;
    struct notice *notice = first_in(&notices->fresh);
    return notice && notice->batch <= journal_durable_batch(state->journal)
               ? notice
               : first_in(&notices->retried);
}

bool notices_take(struct state *state, struct notice_job *job)
{
    struct notice *notice = next_to_send(state);
    if (!notice)
        return false;
    struct decoded decoded;
    struct error err;
    struct job_event event = {0};
    enum retrieval read = read_record(state, notice->ref, CHECK_ALL, &decoded, &err);
    if (read == RETRIEVAL_PENDING) {
        state->notices.awaits_disk = true;
        retry_disk_later(state);
        return false;
    }
    if (read != RETRIEVAL_DONE || !event_take(&decoded.record.event.bytes, &event)) {
        if (read == RETRIEVAL_FAILED || read == RETRIEVAL_FAILING)
            put_off(state, notice);
        else
            list_append(&state->notices.stored, &notice->in_list);
        return false;
    }
    *text_put(job->queue, decoded.record.queue) = '\0';
    char *hex = text_put(job->id, TEXT(ID_PREFIX));
    sodium_bin2hex(hex, 2 * sizeof(struct digest) + 1,
                   (const unsigned char *)notice->name.text.data, sizeof(struct digest));
    job->payload = (struct buffer){0};
    describe(state, event, &job->payload);
    if (job->payload.failed) {
        buffer_deinit(&job->payload);
        put_off(state, notice);
        return false;
    }
    list_append(&state->notices.sent, &notice->in_list);
    state->notices.sent_count++;
    return true;
}

void notices_answered(struct state *state, bool is_stored)
{
    struct notice *notice = first_in(&state->notices.sent);
    state->notices.sent_count--;
    if (is_stored)
        list_append(&state->notices.stored, &notice->in_list);
    else
        put_off(state, notice);
}

static struct notice *next_to_settle(const struct state *state)
{
    return state->notices.awaits_disk || state->phase == ENGINE_STOPPED
               ? NULL
               : first_in(&state->notices.stored);
}

void notices_run(struct state *state)
{
    for (const struct notice *notice;
         (notice = next_to_settle(state)) && budget_take(&state->budget);) {
        if (journal_reserve(state->journal, NOTICE_PLAIN_BYTES_MAX, USE_STATUS) != JOURNAL_YES) {
            state->notices.awaits_disk = true;
            retry_disk_later(state);
            return;
        }
        struct record record = {.type = RECORD_NOTICE};
        text_put((char *)&record.digest, notice->name.text);
        apply_notice(state, &record, state_append(state, &record));
    }
}

bool notices_have_work(const struct state *state)
{
    return next_to_send(state) || next_to_settle(state);
}

void notices_discard(struct state *state)
{
    for (struct name *name; (name = names_any(&state->notices.all));)
        remove_notice(state, OWNER(name, struct notice, name));
    names_deinit(&state->notices.all);
}
