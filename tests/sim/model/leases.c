/* Subscriptions, and the answers to deliveries. */

#include "tests/sim/fakes/kernel.h"
#include "tests/sim/model/model.h"

static struct model_subscription *named(const struct model_client *client,
                                        const struct request *request)
{
    const char *name = model_intern(request->queue);
    EACH (struct model_subscription, subscription, client->subscriptions)
        if (subscription->name == name && subscription->is_prefix == request->queue_is_prefix)
            return subscription;
    return NULL;
}

void model_sub(struct model_client *client, const struct request *request,
               const struct outcome *outcome)
{
    struct model_subscription *subscription = named(client, request);
    if (!subscription) {
        subscription = model_allocate(sizeof *subscription);
        subscription->name = model_intern(request->queue);
        subscription->is_prefix = request->queue_is_prefix;
        g_ptr_array_add(client->subscriptions, subscription);
    }
    subscription->is_auto = request_number(request, OPTION_ACK, ACK_MANUAL) == ACK_AUTO;
    subscription->has_meta = request_number(request, OPTION_META, 0);
    subscription->prefetch = request_number(request, OPTION_PREFETCH, PREFETCH_DEFAULT);
    subscription->lease_us = request_number(request, OPTION_LEASE, LEASE_US_DEFAULT);
    subscription->reply = client->replies_decided + 1;
    model_expect(outcome, "OK");
}

void model_unsub(struct model_client *client, const struct request *request,
                 const struct outcome *outcome)
{
    struct model_subscription *subscription = named(client, request);
    if (subscription)
        subscription->has_ended = true;
    g_ptr_array_remove(client->subscriptions, subscription);
    model_expect(outcome, "OK");
}

/* No client here has two subscriptions that reach one queue. */
struct model_subscription *model_subscription_to(const struct model_client *client,
                                                 const struct model_queue *queue)
{
    EACH (struct model_subscription, subscription, client->subscriptions)
        if (subscription->is_prefix
                ? !subscription->name || g_str_has_prefix(queue->name, subscription->name)
                : subscription->name == queue->name)
            return subscription;
    return NULL;
}

int64_t model_held(const struct model_client *client, const struct model_subscription *subscription)
{
    int64_t held = 0;
    EACH (struct model_lease, lease, client->leases)
        held += lease->subscription == subscription && !lease->is_over;
    return held;
}

static struct model_lease *held_lease(struct model_client *client, uint64_t tag)
{
    EACH (struct model_lease, lease, client->leases)
        if (lease->tag == tag)
            return lease;
    return NULL;
}

void model_tag_ends(struct model_client *client, uint64_t tag, bool has_left)
{
    struct model_lease *lease = held_lease(client, tag);
    if (!lease)
        return;
    lease->has_ending = true;
    lease->is_over |= lease->job->lease != lease;
    if (has_left) {
        insist(client->is_leaving || model.is_cut_off || fake_kernel.memory_failed,
               "promise 4: client %d loses its jobs for no reason", client->number);
        client->held_when_lost = MAX(client->held_when_lost, client->leases->len);
        lease->ending.kind = client->held_when_lost > 1 ? ENDING_ABANDONED : ENDING_LAPSED;
        if (client->has_quit || model.is_stopping)
            lease->ending.kind = ENDING_RELEASED;
    } else {
        insist(lease->deadline <= model.now[STEADY_CLOCK] || fake_kernel.memory_failed,
               "promise 4: the lease of %s %s ends for no reason", lease->job->queue->name,
               lease->job->id);
        lease->ending.kind = tag <= client->lapsed_tag ? ENDING_HELD_UP : ENDING_LAPSED;
        if (lease->ending.kind == ENDING_LAPSED && !lease->subscription->has_ended)
            client->lapsed_tag = client->last_tag;
    }
    if (lease->subscription->has_ended)
        lease->ending.kind = ENDING_RELEASED;
    g_ptr_array_remove(client->leases, lease);
}

static struct ending ending_of(const struct model_client *client, const struct request *request)
{
    if (request_has(request, OPTION_DELAY))
        return (struct ending){ENDING_RELEASED,
                               .retry.us =
                                   client->read_at + request_number(request, OPTION_DELAY, 0) + 1};
    if (request->verb != VERB_NACK)
        return (struct ending){.kind = request->verb == VERB_ACK ? ENDING_DONE : ENDING_RELEASED};
    struct ending ending = {.kind = ENDING_FAILED, .error = request_text(request, OPTION_REASON)};
    ending.error.data = model_intern(ending.error);
    if (request->when.kind == WHEN_DEAD) {
        ending.kind = ENDING_FATAL;
    } else if (request->when.kind != WHEN_ABSENT) {
        ending.kind = ENDING_DEFERRED;
        ending.retry = model_when(client, request);
    }
    return ending;
}

void model_tags(struct model_client *client, const struct request *request,
                const struct outcome *outcome)
{
    struct ending ending = ending_of(client, request);
    g_autoptr(GString) unknown = g_string_new("");
    struct text words = request->words;
    for (struct lease_name name; lease_name_take(&words, &name);) {
        const struct model_receipt *receipt = name.is_receipt ? model_receipt(name.word) : NULL;
        struct model_lease *lease = receipt ? receipt->lease : held_lease(client, name.tag);
        if (receipt && (lease->is_over || lease->has_ending))
            lease = NULL;
        if (!lease && receipt && request->verb == VERB_ACK && model_receipt_names_firing(receipt)) {
            model_acknowledge_late(receipt->lease->job);
        } else if (!lease) {
            g_string_append_printf(unknown, " %.*s", TEXT_ARGS(name.word));
        } else if (request->verb == VERB_TOUCH) {
            lease->deadline =
                model.now[STEADY_CLOCK] +
                (lease->is_detached ? lease->lease_us : lease->subscription->lease_us);
        } else {
            if (lease->client)
                g_ptr_array_remove(lease->client->leases, lease);
            lease->is_over = lease->has_ending = true;
            if (lease->job->lease == lease)
                model_settle(lease->job, &ending, &outcome->status);
        }
    }
    model_expect(outcome, "%s%s", unknown->len ? "NOT_FOUND" : "OK",
                 request->verb == VERB_NACK ? "" : unknown->str);
}

void model_lease_ends(struct model_job *job, const struct ending *ending)
{
    /* The model has purged it at once, and the engine is on its way. */
    struct model_lease *lease = job->lease;
    if (!lease)
        return;
    trace("engine: the lease of %s %s ends: %.*s", job->queue->name, job->id,
          TEXT_ARGS(ending->error));
    /* A command whose reply was lost for lack of memory has not reached the model. */
    if (fake_kernel.memory_failed && lease->client) {
        lease->has_ending = true;
        lease->ending.kind = ending->kind;
    }
    insist(!lease->is_over && lease->has_ending && lease->ending.kind == ending->kind,
           "promise 4: the lease of %s %s ends as kind %d, not %d", job->queue->name, job->id,
           ending->kind, lease->ending.kind);
    job->queue->version++;
    lease->is_over = true;
}
