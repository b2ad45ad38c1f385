#include "client/lib/leases.h"

#include "client/lib/decode.h"
#include "client/lib/system.h"
#include "protocol/words.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    RENEWALS_PER_LEASE = 3,
    RENEW_EVERY_MS_MAX = 10000,
    NAMES_PER_TOUCH_MAX = LINE_BYTES_MAX / (RECEIPT_BYTES_MAX + 1) - 1,
    BUCKETS = PREFETCH_MAX / 16,
};

void leases_init(struct leases *leases, struct answers *answers)
{
    *leases = (struct leases){
        .exchange = answers->exchange, .answers = answers, .renew_every_ms = RENEW_EVERY_MS_MAX};
    TAILQ_INIT(&leases->arrived);
    TAILQ_INIT(&leases->started);
}

static void take_out(struct lease_list *list, struct lease *lease)
{
    TAILQ_REMOVE(list, lease, link);
    LIST_REMOVE(lease, in_bucket);
}

static void free_all(struct lease_list *list)
{
    for (struct lease *lease = TAILQ_FIRST(list), *next; lease; lease = next) {
        next = TAILQ_NEXT(lease, link);
        lease_destroy(lease);
    }
}

void leases_deinit(struct leases *leases)
{
    free_all(&leases->arrived);
    free_all(&leases->started);
    free(leases->by_firing);
}

void leases_expect(struct leases *leases, int64_t lease_ms)
{
    int64_t every_ms = lease_ms < RENEWALS_PER_LEASE ? 1 : lease_ms / RENEWALS_PER_LEASE;
    if (every_ms < leases->renew_every_ms) {
        leases->renew_every_ms = every_ms;
        leases->renew_at_ms = 0;
    }
}

static struct lease_bucket *bucket_of(struct leases *leases, const struct job_frame *frame)
{
    size_t hash = (size_t)frame->due_ms;
    for (size_t i = 0; i < frame->queue.size; i++)
        hash = hash * 31 + (unsigned char)frame->queue.data[i];
    for (size_t i = 0; i < frame->id.size; i++)
        hash = hash * 31 + (unsigned char)frame->id.data[i];
    return &leases->by_firing[hash % BUCKETS];
}

/* The payload counts too, since a job can be replaced by one with the same due time. */
static bool is_same_firing(const struct delayq_job *job, const struct job_frame *frame)
{
    return job->due_ms == frame->due_ms && text_equal(text_of(job->id), frame->id) &&
           text_equal(text_of(job->queue), frame->queue) &&
           text_equal((struct text){job->payload, job->payload_size}, frame->payload);
}

static void take_over(struct leases *leases, struct lease *held, struct lease *again)
{
    /* The old tag of a job that was replaced by its like still fills a prefetch slot. */
    if (held->tag) {
        buffer_add(&leases->exchange->output, TEXT("RELEASE"));
        lease_add_name(held, &leases->exchange->output);
        buffer_add(&leases->exchange->output, TEXT("\r\n"));
        exchange_commit(leases->exchange, NULL, NULL);
    }
    leases->detached_have_changed |= !held->tag;
    held->has_ended = false;
    held->tag = again->tag;
    free(held->later_receipt);
    held->later_receipt = again->job.receipt ? strdup(again->job.receipt) : NULL;
    lease_destroy(again);
}

bool leases_add(struct leases *leases, const struct job_frame *frame, struct lease **arrived)
{
    if (!leases->by_firing)
        leases->by_firing = calloc(BUCKETS, sizeof *leases->by_firing);
    struct lease *lease = leases->by_firing ? lease_create(frame) : NULL;
    if (!lease)
        return false;
    struct lease_bucket *bucket = bucket_of(leases, frame);
    for (struct lease *held = LIST_FIRST(bucket); held; held = LIST_NEXT(held, in_bucket)) {
        if (is_same_firing(&held->job, frame)) {
            take_over(leases, held, lease);
            return true;
        }
    }
    TAILQ_INSERT_TAIL(&leases->arrived, lease, link);
    LIST_INSERT_HEAD(bucket, lease, in_bucket);
    *arrived = lease;
    return true;
}

struct lease *leases_start(struct leases *leases)
{
    struct lease *lease = TAILQ_FIRST(&leases->arrived);
    if (lease) {
        TAILQ_REMOVE(&leases->arrived, lease, link);
        TAILQ_INSERT_TAIL(&leases->started, lease, link);
    }
    return lease;
}

void leases_finish(struct leases *leases, struct lease *started)
{
    leases->detached_have_changed |= !started->tag;
    take_out(&leases->started, started);
}

void leases_release(struct leases *leases, struct lease *arrived)
{
    take_out(&leases->arrived, arrived);
    answers_release(leases->answers, arrived);
}

static struct lease *find(const struct lease_list *list, uint64_t tag)
{
    struct lease *lease = TAILQ_FIRST(list);
    while (lease && lease->tag != tag)
        lease = TAILQ_NEXT(lease, link);
    return lease;
}

static void detach(struct leases *leases, struct lease *started)
{
    started->tag = 0;
    started->has_ended |= !lease_receipt(started);
    leases->detached_have_changed = true;
    leases->renew_at_ms = 0;
}

static void lose_receipt(struct leases *leases, struct text receipt)
{
    for (struct lease *at = TAILQ_FIRST(&leases->started); at; at = TAILQ_NEXT(at, link)) {
        if (!at->tag && !at->has_ended && text_equal(text_of(lease_receipt(at)), receipt)) {
            at->has_ended = leases->detached_have_changed = true;
            return;
        }
    }
}

/* After a handover the lease goes on under its receipt. But it may as well have run out, so a job
 * that was not started is given back. */
static void lose_tag(struct leases *leases, uint64_t tag)
{
    struct lease *started = find(&leases->started, tag);
    struct lease *arrived = started ? NULL : find(&leases->arrived, tag);
    if (started) {
        detach(leases, started);
    } else if (arrived) {
        arrived->tag = 0;
        leases_release(leases, arrived);
    }
}

static void on_touched(void *context, const struct delayq_reply *reply)
{
    struct leases *leases = context;
    if (reply->status == DELAYQ_UNAVAILABLE)
        leases->renew_at_ms = MIN(leases->renew_at_ms, monotonic_ms() + UNAVAILABLE_RETRY_MS);
    if (reply->status != DELAYQ_NOT_FOUND)
        return;
    struct text words = leases->exchange->line;
    while (words.size) {
        struct text word = word_peek(words);
        uint64_t tag;
        if (!decode_number(&words, &tag))
            lose_receipt(leases, word);
        else if (tag)
            lose_tag(leases, tag);
    }
}

static void touch_all(struct leases *leases, const struct lease_list *list)
{
    struct buffer *out = &leases->exchange->output;
    size_t names = 0;
    for (struct lease *lease = TAILQ_FIRST(list); lease; lease = TAILQ_NEXT(lease, link)) {
        if (!lease->has_ended) {
            if (names++ == 0)
                buffer_add(out, TEXT("TOUCH"));
            lease_add_name(lease, out);
        }
        if (names == NAMES_PER_TOUCH_MAX || (names && !TAILQ_NEXT(lease, link))) {
            buffer_add(out, TEXT("\r\n"));
            exchange_commit(leases->exchange, on_touched, leases);
            names = 0;
        }
    }
}

void leases_renew(struct leases *leases, int64_t now_ms)
{
    if (now_ms < leases->renew_at_ms)
        return;
    leases->renew_at_ms = now_ms + leases->renew_every_ms;
    touch_all(leases, &leases->started);
    touch_all(leases, &leases->arrived);
    if (!exchange_pending(leases->exchange)) {
        buffer_add(&leases->exchange->output, TEXT("PING\r\n"));
        exchange_commit(leases->exchange, NULL, NULL);
    }
}

void leases_disconnect(struct leases *leases)
{
    for (struct lease *at = TAILQ_FIRST(&leases->arrived), *next; at; at = next) {
        next = TAILQ_NEXT(at, link);
        at->tag = 0;
        leases_release(leases, at);
    }
    for (struct lease *at = TAILQ_FIRST(&leases->started); at; at = TAILQ_NEXT(at, link))
        detach(leases, at);
    leases->renew_at_ms = 0;
}
