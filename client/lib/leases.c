#include "client/lib/leases.h"

#include "client/lib/decode.h"
#include "client/lib/encode.h"
#include "client/lib/meta.h"

#include <stdlib.h>

enum {
    RENEWALS_PER_LEASE = 3,
    RENEW_EVERY_MS_MAX = 10000,
    TAGS_PER_TOUCH_MAX = 256,
    BUCKETS = PREFETCH_MAX / 16,
};

void leases_init(struct leases *leases, struct exchange *exchange)
{
    *leases = (struct leases){.exchange = exchange, .renew_every_ms = RENEW_EVERY_MS_MAX};
    TAILQ_INIT(&leases->arrived);
    TAILQ_INIT(&leases->started);
}

static void free_one(struct lease_list *list, struct lease *lease)
{
    TAILQ_REMOVE(list, lease, link);
    LIST_REMOVE(lease, in_bucket);
    free(lease);
}

static void free_all(struct lease_list *list)
{
    for (struct lease *lease = TAILQ_FIRST(list), *next; lease; lease = next) {
        next = TAILQ_NEXT(lease, link);
        free_one(list, lease);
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

static const char *store(char **room, struct text text)
{
    const char *string = *room;
    *room = text_put(*room, text);
    *(*room)++ = '\0';
    return string;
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

static void send_release(struct leases *leases, uint64_t tag)
{
    struct error unused;
    encode_answer(&leases->exchange->output, tag,
                  &(struct delayq_answer){.verdict = DELAYQ_RELEASE}, &unused);
    exchange_commit(leases->exchange, NULL, NULL);
}

static void take_over_tag(struct leases *leases, struct lease *held, uint64_t tag)
{
    /* The old tag of a job that was replaced by its like still fills a prefetch slot. */
    if (!held->ended)
        send_release(leases, held->tag);
    held->tag = tag;
    held->ended = false;
}

bool leases_add(struct leases *leases, const struct job_frame *frame, struct lease **arrived)
{
    if (!leases->by_firing)
        leases->by_firing = calloc(BUCKETS, sizeof *leases->by_firing);
    if (!leases->by_firing)
        return false;
    struct lease_bucket *bucket = bucket_of(leases, frame);
    for (struct lease *held = LIST_FIRST(bucket); held; held = LIST_NEXT(held, in_bucket)) {
        if (is_same_firing(&held->job, frame)) {
            take_over_tag(leases, held, frame->tag);
            return true;
        }
    }

    size_t meta_bytes = meta_bytes_max(frame->meta);
    size_t bytes = meta_bytes + frame->payload.size + frame->queue.size + frame->id.size + 3;
    struct lease *lease = malloc(sizeof *lease + bytes);
    if (!lease)
        return false;
    char *room = lease->bytes + meta_bytes;
    lease->job = (struct delayq_job){0};
    meta_read(&lease->job, frame->meta, lease->bytes);
    lease->job.payload = store(&room, frame->payload);
    lease->job.queue = store(&room, frame->queue);
    lease->job.id = store(&room, frame->id);
    lease->job.payload_size = frame->payload.size;
    lease->job.due_ms = frame->due_ms;
    lease->job.attempt = frame->attempt;
    lease->tag = frame->tag;
    lease->ended = false;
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
    free_one(&leases->started, started);
}

void leases_release(struct leases *leases, struct lease *arrived)
{
    send_release(leases, arrived->tag);
    free_one(&leases->arrived, arrived);
}

static struct lease *find(const struct lease_list *list, uint64_t tag)
{
    struct lease *lease = TAILQ_FIRST(list);
    while (lease && (lease->ended || lease->tag != tag))
        lease = TAILQ_NEXT(lease, link);
    return lease;
}

/* A job whose lease ran out before it was started is someone else's now. */
static void on_touched(void *context, const struct delayq_reply *reply)
{
    struct leases *leases = context;
    if (reply->status != DELAYQ_NOT_FOUND)
        return;
    struct text words = leases->exchange->line;
    for (uint64_t tag; words.size;) {
        if (!decode_number(&words, &tag))
            continue;
        struct lease *lease = find(&leases->started, tag);
        if (lease) {
            lease->ended = true;
            continue;
        }
        lease = find(&leases->arrived, tag);
        if (lease)
            free_one(&leases->arrived, lease);
    }
}

static void touch_all(struct leases *leases, const struct lease_list *list)
{
    struct buffer *out = &leases->exchange->output;
    size_t tags = 0;
    for (struct lease *lease = TAILQ_FIRST(list); lease; lease = TAILQ_NEXT(lease, link)) {
        if (!lease->ended) {
            if (tags++ == 0)
                buffer_add(out, TEXT("TOUCH"));
            encode_tag(out, lease->tag);
        }
        if (tags == TAGS_PER_TOUCH_MAX || (tags && !TAILQ_NEXT(lease, link))) {
            buffer_add(out, TEXT("\r\n"));
            exchange_commit(leases->exchange, on_touched, leases);
            tags = 0;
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

void leases_end_all(struct leases *leases)
{
    free_all(&leases->arrived);
    for (struct lease *at = TAILQ_FIRST(&leases->started); at; at = TAILQ_NEXT(at, link))
        at->ended = true;
}
