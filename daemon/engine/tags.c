#include "daemon/engine/tags.h"

#include "daemon/engine/changes.h"
#include "daemon/engine/clocks.h"
#include "daemon/engine/commands.h"

#include <stdlib.h>

enum {
    EXPECTED_TAGS_MAX = 64,
    /* A lease is longer by this much for an answer that may be waiting to be read. */
    EXTENSION_US_MIN = 10 * 1000,
    EXTENSION_US_MAX = 1000 * 1000,
};

/* Tags count up, so their low bits are a perfect hash. */
static struct lease **bucket_of(const struct session *session, uint64_t tag)
{
    return &session->leases_by_tag[tag & (session->bucket_count - 1)];
}

static void chain(struct session *session, struct lease *lease)
{
    struct lease **bucket = bucket_of(session, lease->tag);
    lease->same_bucket = *bucket;
    *bucket = lease;
}

static void add_buckets(struct session *session)
{
    free(session->leases_by_tag);
    session->bucket_count = session->bucket_count ? session->bucket_count * 4 : 4;
    session->leases_by_tag =
        memory_zeroed(&session->engine->store.memory, session->bucket_count * sizeof(void *));
    LIST_EACH (node, &session->leases)
        chain(session, OWNER(node, struct lease, in_list));
}

static struct lease *find(const struct session *session, uint64_t tag)
{
    struct lease *lease = session->lease_count ? *bucket_of(session, tag) : NULL;
    while (lease && lease->tag != tag)
        lease = lease->same_bucket;
    return lease;
}

static void let_go(struct lease *lease)
{
    struct session *session = lease->subscription->session;
    struct lease **place = bucket_of(session, lease->tag);
    while (*place != lease)
        place = &(*place)->same_bucket;
    *place = lease->same_bucket;
    session->lease_count--;
    list_remove(&lease->in_list);
    set_timer(session->engine, &lease->timer, NEVER);
    subscription_free_slot(lease->subscription);
    if (session->meter)
        session->meter->ended(session->owner, lease->tag);
    if (!session->lease_count && (session->isolation || session->engine->phase == ENGINE_STOPPING))
        audiences_note_idle(session);
}

/* How long the daemon may need to come to an answer that was sent in time. */
static int64_t extension_us(struct engine *engine, struct lease *lease)
{
    const struct session *session = lease->subscription->session;
    int64_t late_us = steady_now(engine) - lease->timer.near.time;
    bool may_be_behind = late_us > EXTENSION_US_MIN || session_phase(session) == SESSION_BUSY;
    if (!session->is_waiting && (lease->is_extended || !may_be_behind))
        return 0;
    lease->is_extended = !session->is_waiting;
    return earlier(later(late_us, EXTENSION_US_MIN), EXTENSION_US_MAX);
}

static void lease_ran_out(void *engine, struct timer *timer)
{
    struct lease *lease = OWNER(timer, struct lease, timer);
    int64_t more_us = extension_us(engine, lease);
    if (more_us) {
        set_timer(engine, timer, steady_now(engine) + more_us);
        return;
    }
    struct session *session = lease->subscription->session;
    struct ending ending = {.kind = ENDING_LAPSED, .error = TEXT("the lease ran out")};
    if (!lease->subscription->audience)
        ending = (struct ending){.kind = ENDING_RELEASED};
    else if (lease->tag <= session->held_up_tag)
        ending.kind = ENDING_HELD_UP;
    else
        session->held_up_tag = session->last_tag;
    let_go(lease);
    lease_end_soon(engine, lease, &ending);
}

static void renew(struct engine *engine, struct lease *lease)
{
    lease->is_extended = false;
    set_timer(engine, &lease->timer, steady_now(engine) + lease->subscription->lease_us);
}

void tags_add(struct subscription *subscription, struct lease *lease, uint64_t tag)
{
    struct session *session = subscription->session;
    if (++session->lease_count > session->bucket_count)
        add_buckets(session);
    lease->subscription = subscription;
    lease->tag = tag;
    lease->timer = (struct timer){.fire = lease_ran_out};
    chain(session, lease);
    list_append(&session->leases, &lease->in_list);
    subscription->held++;
    renew(session->engine, lease);
}

void session_set_departure(struct session *session, enum departure departure)
{
    session->departure = departure;
}

void tags_abandon(struct session *session)
{
    bool is_clean =
        session->engine->phase != ENGINE_RUNNING || session->departure == DEPARTURE_CLEAN;
    bool is_shared = session->lease_count > 1 || session->departure == DEPARTURE_SHARED;
    for (struct list *node; (node = list_first(&session->leases));) {
        struct lease *lease = OWNER(node, struct lease, in_list);
        struct ending ending = {.kind = is_shared ? ENDING_ABANDONED : ENDING_LAPSED,
                                .error = TEXT("the subscriber disconnected")};
        if (is_clean || !lease->subscription->audience)
            ending = (struct ending){.kind = ENDING_RELEASED};
        let_go(lease);
        lease_end_soon(session->engine, lease, &ending);
    }
}

static bool digest_of_tag(const struct session *session, uint64_t tag, struct digest *digest)
{
    const struct lease *lease = find(session, tag);
    if (lease && lease->job)
        *digest = engine_job(session->engine, lease->job)->digest;
    return lease && lease->job;
}

bool tags_first_digest(const struct session *session, const struct request *request,
                       struct digest *digest)
{
    struct text words = request->words;
    uint64_t tag = 0;
    return request_next_tag(&words, &tag) && digest_of_tag(session, tag, digest);
}

struct tags {
    size_t count;
    uint64_t items[LINE_BYTES_MAX / 2];
};

static void expect_endings(const struct session *session, const struct tags *tags, size_t from)
{
    struct digest digests[EXPECTED_TAGS_MAX];
    size_t count = 0;
    for (size_t at = from; at < tags->count && at < from + EXPECTED_TAGS_MAX; at++)
        count += digest_of_tag(session, tags->items[at], &digests[count]);
    index_prefetch(&session->engine->store.index, digests, count);
}

/* True when all the leases can end now. Otherwise the handler returns `*step`. */
static bool can_end(struct session *session, const struct tags *tags, const struct ending *ending,
                    enum step *step)
{
    size_t size = 0;
    for (size_t at = 0; at < tags->count; at++) {
        struct lease *lease = find(session, tags->items[at]);
        if (lease &&
            !has_room(session, lease_prepare_end(session->engine, lease, ending, &size), step))
            return false;
    }
    return !size || find_room(session, size, USE_STATUS, step);
}

/* End each lease that the request names or, with no ending, renew it. */
static enum step answer_tags(struct session *session, const struct request *request,
                             const struct ending *ending)
{
    struct tags tags;
    tags.count = 0;
    uint64_t tag = 0;
    for (struct text words = request->words; request_next_tag(&words, &tag);)
        tags.items[tags.count++] = tag;
    enum step step = STEP_DONE;
    if (ending && !can_end(session, &tags, ending, &step))
        return step;

    struct buffer unknown = {0};
    session->engine->steps_left -= (int)tags.count;
    for (size_t at = 0; at < tags.count; at++) {
        /* From the second on: the agenda has asked for the first. */
        if (ending && at % EXPECTED_TAGS_MAX == 1)
            expect_endings(session, &tags, at);
        struct lease *lease = find(session, tags.items[at]);
        if (!lease) {
            buffer_printf(&unknown, " %llu", (unsigned long long)tags.items[at]);
        } else if (ending) {
            let_go(lease);
            lease_end(session->engine, lease, ending);
        } else {
            renew(session->engine, lease);
        }
    }
    if (!buffer_size(&unknown) && !unknown.failed)
        return answer(session, TEXT("OK\r\n"));
    if (unknown.failed)
        reply_buffer(session)->failed = true;
    answer(session, TEXT("NOT_FOUND"));
    if (request->verb != VERB_NACK)
        answer(session, buffer_text(&unknown));
    buffer_deinit(&unknown);
    return answer(session, TEXT("\r\n"));
}

enum step run_ack(struct session *session, const struct request *request)
{
    return answer_tags(session, request, &(struct ending){.kind = ENDING_DONE});
}

enum step run_release(struct session *session, const struct request *request)
{
    return answer_tags(session, request, &(struct ending){.kind = ENDING_RELEASED});
}

enum step run_touch(struct session *session, const struct request *request)
{
    return answer_tags(session, request, NULL);
}

enum step run_nack(struct session *session, const struct request *request)
{
    struct ending ending = {.kind = ENDING_FAILED, .error = request_text(request, OPTION_REASON)};
    if (!ending.error.size)
        ending.error = TEXT("NACK, with no reason given");
    if (request->when.kind == WHEN_DEAD) {
        ending.kind = ENDING_FATAL;
    } else if (request->when.kind != WHEN_ABSENT) {
        struct refusal refusal;
        if (!when_resolve(session, request->when, NULL, &ending.retry, &refusal))
            return answer_refusal(session, &refusal);
        ending.kind = ENDING_DEFERRED;
    }
    return answer_tags(session, request, &ending);
}
