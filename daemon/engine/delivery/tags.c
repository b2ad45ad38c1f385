#include "daemon/engine/delivery/tags.h"

#include "daemon/engine/delivery/detached.h"
#include "daemon/engine/state/receipt.h"

#include <stdlib.h>

/* A lease is longer by this much for an answer that may be waiting to be read. */
enum { EXTENSION_US_MIN = 10 * 1000, EXTENSION_US_MAX = 1000 * 1000 };

struct tag {
    struct lease lease;
    struct subscription *subscription;
    uint64_t number;
    struct tag *same_bucket;
    struct timer timer;
    int64_t until;
    bool is_extended;
};
static_assert(sizeof(struct tag) <= LEASE_BYTES, "it is made in a lease's place");

/* Tags count up, so their low bits are a perfect hash. */
static struct tag **bucket_of(const struct consumer *consumer, uint64_t number)
{
    return &consumer->buckets[number & (consumer->bucket_count - 1)];
}

static void chain(struct consumer *consumer, struct tag *tag)
{
    struct tag **bucket = bucket_of(consumer, tag->number);
    tag->same_bucket = *bucket;
    *bucket = tag;
}

static void add_buckets(struct consumer *consumer)
{
    free(consumer->buckets);
    consumer->bucket_count = consumer->bucket_count ? consumer->bucket_count * 4 : 4;
    consumer->buckets =
        memory_zeroed(&consumer->state->store.memory, consumer->bucket_count * sizeof(void *));
    LIST_EACH (node, &consumer->leases)
        chain(consumer, OWNER(node, struct tag, lease.in_list));
}

struct lease *tags_find(const struct consumer *consumer, uint64_t number)
{
    struct tag *tag = consumer->lease_count ? *bucket_of(consumer, number) : NULL;
    while (tag && tag->number != number)
        tag = tag->same_bucket;
    return (struct lease *)tag;
}

static void note_idle(struct consumer *consumer)
{
    if (!consumer->meter || consumer->isolation != ISOLATION_AWAITED)
        consumer_set_isolation(consumer, ISOLATION_NONE);
    consumer_unblock(consumer);
    if (consumer->state->phase == ENGINE_STOPPING)
        consumer->calls->wake(consumer->session);
}

void tags_remove(struct lease *lease)
{
    struct tag *tag = (struct tag *)lease;
    struct consumer *consumer = tag->subscription->consumer;
    struct tag **place = bucket_of(consumer, tag->number);
    while (*place != tag)
        place = &(*place)->same_bucket;
    *place = tag->same_bucket;
    consumer->lease_count--;
    list_remove(&lease->in_list);
    set_timer(consumer->state, &tag->timer, NEVER);
    subscription_free_slot(tag->subscription);
    if (consumer->meter)
        consumer->meter->ended(consumer->meter, tag->number);
    if (!consumer->lease_count &&
        (consumer->isolation || consumer->state->phase == ENGINE_STOPPING))
        note_idle(consumer);
}

/* How long the daemon may need to come to an answer that was sent in time. */
static int64_t extension_us(struct tag *tag)
{
    const struct consumer *consumer = tag->subscription->consumer;
    int64_t late_us = steady_now(consumer->state) - tag->timer.near.time;
    bool may_be_behind =
        !consumer->state->setup.has_test_clock &&
        (late_us > EXTENSION_US_MIN || consumer->calls->is_behind(consumer->session));
    if (!consumer->is_waiting && (tag->is_extended || !may_be_behind))
        return 0;
    tag->is_extended = !consumer->is_waiting;
    return earlier(later(late_us, EXTENSION_US_MIN), EXTENSION_US_MAX);
}

static void lease_ran_out(void *context, struct timer *timer)
{
    struct state *state = context;
    struct tag *tag = OWNER(timer, struct tag, timer);
    struct consumer *consumer = tag->subscription->consumer;
    int64_t more_us = extension_us(tag);
    if (more_us) {
        set_timer(state, timer, steady_now(state) + more_us);
        OBSERVE(state, lease_extended, consumer->session, tag->number, timer->near.time);
        return;
    }
    struct ending ending = {.kind = ENDING_LAPSED, .error = TEXT("the lease ran out")};
    if (!tag->subscription->set)
        ending = (struct ending){.kind = ENDING_RELEASED};
    else if (tag->number <= consumer->held_up_tag)
        ending.kind = ENDING_HELD_UP;
    else
        consumer->held_up_tag = consumer->last_tag;
    OBSERVE(state, tag_ended, consumer->session, tag->number, false);
    tags_remove(&tag->lease);
    lease_end_soon(state, &tag->lease, &ending);
}

void tags_renew(struct lease *lease)
{
    struct tag *tag = (struct tag *)lease;
    struct state *state = tag->subscription->consumer->state;
    tag->is_extended = false;
    tag->until = steady_now(state) + tag->subscription->lease_us;
    set_timer(state, &tag->timer, tag->until);
}

void tags_add(struct subscription *subscription, struct lease *lease, uint64_t number)
{
    struct consumer *consumer = subscription->consumer;
    if (++consumer->lease_count > consumer->bucket_count)
        add_buckets(consumer);
    struct tag *tag = (struct tag *)lease;
    tag->subscription = subscription;
    tag->number = number;
    tag->timer = (struct timer){.fire = lease_ran_out};
    chain(consumer, tag);
    list_append(&consumer->leases, &lease->in_list);
    subscription->held++;
    tags_renew(lease);
}

void tags_abandon(struct consumer *consumer, enum departure departure)
{
    struct state *state = consumer->state;
    bool is_clean = state->phase != ENGINE_RUNNING || departure >= DEPARTURE_CLEAN;
    bool is_shared = consumer->lease_count > 1 || departure == DEPARTURE_SHARED;
    for (struct list *node; (node = list_first(&consumer->leases));) {
        struct tag *tag = OWNER(node, struct tag, lease.in_list);
        if (departure == DEPARTURE_STOPPED && delivery_of(&tag->lease)) {
            int64_t until = tag->until, lease_us = tag->subscription->lease_us;
            tags_remove(&tag->lease);
            detached_add(state, &tag->lease, until, lease_us, LAPSE_FREE);
            continue;
        }
        struct ending ending = {.kind = is_shared ? ENDING_ABANDONED : ENDING_LAPSED,
                                .error = TEXT("the subscriber disconnected")};
        if (is_clean || !tag->subscription->set)
            ending = (struct ending){.kind = ENDING_RELEASED};
        OBSERVE(state, tag_ended, consumer->session, tag->number, true);
        tags_remove(&tag->lease);
        lease_end_soon(state, &tag->lease, &ending);
    }
    free(consumer->buckets);
}
