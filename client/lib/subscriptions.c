#include "client/lib/subscriptions.h"

#include "client/lib/encode.h"
#include "client/lib/system.h"

#include <stdlib.h>

enum { RETRY_AFTER_MS = 250 };

struct subscription {
    struct subscription *next;
    struct subscriptions *owner;
    struct delayq_subscription settings;
    bool wanted;
    bool sent;    /* on this connection */
    bool awaited; /* a pending SUB points here */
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

static void tell(const struct subscription *subscription, const struct delayq_reply *reply)
{
    if (subscription->settings.on_change)
        subscription->settings.on_change(subscription->settings.context, reply);
}

static void put_off(struct subscription *subscription, const struct delayq_reply *err)
{
    subscription->sent = false;
    subscription->owner->retry_at_ms = monotonic_ms() + RETRY_AFTER_MS;
    tell(subscription, err);
}

static void on_subscribed(void *context, const struct delayq_reply *reply)
{
    struct subscription *subscription = context;
    subscription->awaited = false;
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
    encode_subscribe(&exchange->output, &subscription->settings);
    subscription->sent = exchange_commit(exchange, on_subscribed, subscription);
    subscription->awaited = subscription->sent;
    return subscription->sent;
}

bool subscriptions_add(struct subscriptions *subscriptions,
                       const struct delayq_subscription *settings)
{
    struct subscription *added = malloc(sizeof *added);
    if (!added)
        return false;
    *added = (struct subscription){.owner = subscriptions, .settings = *settings, .wanted = true};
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

bool subscriptions_cover(const struct subscriptions *subscriptions, const char *queue)
{
    for (const struct subscription *at = subscriptions->first; at; at = at->next) {
        size_t fixed = strcspn(at->pattern, "*");
        if (at->wanted && strncmp(at->pattern, queue, fixed) == 0 &&
            (at->pattern[fixed] || !queue[fixed]))
            return true;
    }
    return false;
}

void subscriptions_sync(struct subscriptions *subscriptions)
{
    if (subscriptions->retry_at_ms && monotonic_ms() >= subscriptions->retry_at_ms)
        subscriptions->retry_at_ms = 0;
    for (struct subscription **link = &subscriptions->first; *link;) {
        struct subscription *at = *link;
        if (at->wanted && !at->sent && !subscriptions->retry_at_ms)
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
        at->sent = false;
}

void subscriptions_tell(struct subscriptions *subscriptions, const struct delayq_reply *failure)
{
    for (struct subscription *at = subscriptions->first; at; at = at->next)
        if (at->wanted && !at->sent)
            tell(at, failure);
}
