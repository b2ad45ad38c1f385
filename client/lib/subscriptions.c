#include "client/lib/subscriptions.h"

#include "client/lib/encode.h"
#include "client/lib/system.h"

#include <stdlib.h>
#include <sys/param.h>

enum { RETRY_AFTER_MS = 250 };

struct subscription {
    struct subscription *next;
    struct subscriptions *owner;
    struct delayq_subscription settings;
    uint32_t room; /* its prefetch, less the detached leases */
    bool wanted;
    bool sent;      /* on this connection */
    bool is_synced; /* with the present room, and not put off */
    bool is_told;   /* its handler knows that it stands */
    size_t awaited; /* the pending commands that point here */
    char pattern[QUEUE_NAME_BYTES_MAX + sizeof "*"];
};

void subscriptions_deinit(struct subscriptions *subscriptions)
{
    for (struct subscription *at = subscriptions->first, *next; at; at = next) {
        next = at->next;
        free(at);
    }
}

static void give_up(struct subscription *subscription)
{
    subscription->wanted = false;
    subscription->owner->wanted--;
}

static void tell(struct subscription *subscription, const struct delayq_reply *reply)
{
    bool is_news = reply->status != DELAYQ_OK || !subscription->is_told;
    subscription->is_told = reply->status == DELAYQ_OK;
    if (is_news && subscription->settings.on_change)
        subscription->settings.on_change(subscription->settings.context, reply);
}

static void put_off(struct subscription *subscription, const struct delayq_reply *err)
{
    subscription->is_synced = false;
    subscription->owner->retry_at_ms = monotonic_ms() + RETRY_AFTER_MS;
    tell(subscription, err);
}

static void on_subscribed(void *context, const struct delayq_reply *reply)
{
    struct subscription *subscription = context;
    subscription->awaited--;
    if (!subscription->wanted || reply->status == DELAYQ_UNREACHABLE ||
        reply->status == DELAYQ_UNKNOWN)
        return;
    if (reply->status == DELAYQ_UNAVAILABLE) {
        put_off(subscription, reply);
        return;
    }
    if (reply->status == DELAYQ_REFUSED)
        give_up(subscription);
    tell(subscription, reply);
}

static bool send_subscribe(struct subscription *subscription)
{
    struct exchange *exchange = subscription->owner->exchange;
    struct delayq_subscription settings = subscription->settings;
    settings.prefetch = subscription->room;
    if (settings.prefetch)
        encode_subscribe(&exchange->output, &settings);
    else
        encode_unsubscribe(&exchange->output, settings.queue);
    if (!exchange_commit(exchange, on_subscribed, subscription))
        return false;
    subscription->sent = subscription->is_synced = true;
    subscription->awaited++;
    return true;
}

bool subscriptions_add(struct subscriptions *subscriptions,
                       const struct delayq_subscription *settings)
{
    struct subscription *added = malloc(sizeof *added);
    if (!added)
        return false;
    *added = (struct subscription){
        .owner = subscriptions, .settings = *settings, .room = settings->prefetch, .wanted = true};
    text_put(added->pattern, text_of(settings->queue));
    added->settings.queue = added->pattern;
    subscriptions_end(subscriptions, added->pattern);
    if (!send_subscribe(added)) {
        free(added);
        return false;
    }
    added->next = subscriptions->first;
    subscriptions->first = added;
    subscriptions->wanted++;
    return true;
}

void subscriptions_end(struct subscriptions *subscriptions, const char *pattern)
{
    for (struct subscription *at = subscriptions->first; at; at = at->next) {
        if (!at->wanted || (pattern && strcmp(pattern, at->pattern) != 0))
            continue;
        give_up(at);
        if (at->sent) {
            encode_unsubscribe(&subscriptions->exchange->output, at->pattern);
            exchange_commit(subscriptions->exchange, NULL, NULL);
        }
    }
}

static bool covers(const struct subscription *subscription, const char *queue)
{
    size_t fixed = strcspn(subscription->pattern, "*");
    return subscription->wanted && strncmp(subscription->pattern, queue, fixed) == 0 &&
           (subscription->pattern[fixed] || !queue[fixed]);
}

bool subscriptions_cover(const struct subscriptions *subscriptions, const char *queue)
{
    for (const struct subscription *at = subscriptions->first; at; at = at->next)
        if (covers(at, queue))
            return true;
    return false;
}

static void resize(struct subscription *subscription, struct leases *leases)
{
    uint32_t prefetch = subscription->settings.prefetch, detached = 0, held = 0;
    for (struct lease *at = TAILQ_FIRST(&leases->started); at; at = TAILQ_NEXT(at, link)) {
        bool counts = !at->has_ended && covers(subscription, at->job.queue);
        held += counts;
        detached += counts && !at->tag;
    }
    uint32_t room = prefetch - MIN(detached, prefetch);
    if (room == subscription->room)
        return;
    subscription->room = room;
    subscription->is_synced = false;
    /* First, or what is given back would come again. */
    if (!subscription->sent || !send_subscribe(subscription) || !detached)
        return;
    for (struct lease *at = TAILQ_FIRST(&leases->arrived), *next; at; at = next) {
        next = TAILQ_NEXT(at, link);
        if (covers(subscription, at->job.queue) && ++held > prefetch)
            leases_release(leases, at);
    }
}

void subscriptions_resize(struct subscriptions *subscriptions, struct leases *leases)
{
    if (!leases->detached_have_changed)
        return;
    leases->detached_have_changed = false;
    for (struct subscription *at = subscriptions->first; at; at = at->next)
        if (at->wanted)
            resize(at, leases);
}

void subscriptions_sync(struct subscriptions *subscriptions)
{
    if (subscriptions->retry_at_ms && monotonic_ms() >= subscriptions->retry_at_ms)
        subscriptions->retry_at_ms = 0;
    for (struct subscription **link = &subscriptions->first; *link;) {
        struct subscription *at = *link;
        if (at->wanted && !at->is_synced && !subscriptions->retry_at_ms)
            send_subscribe(at);
        if (at->wanted || at->awaited) {
            link = &at->next;
        } else {
            *link = at->next;
            free(at);
        }
    }
}

void subscriptions_forget(struct subscriptions *subscriptions)
{
    subscriptions->retry_at_ms = 0;
    for (struct subscription *at = subscriptions->first; at; at = at->next)
        at->sent = at->is_synced = at->is_told = false;
}

void subscriptions_tell(struct subscriptions *subscriptions, const struct delayq_reply *failure)
{
    for (struct subscription *at = subscriptions->first; at; at = at->next)
        if (at->wanted && !at->sent)
            tell(at, failure);
}
