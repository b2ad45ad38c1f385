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
    subscription->prefetch = request_number(request, OPTION_PREFETCH, PREFETCH_DEFAULT);
    subscription->lease_us = request_number(request, OPTION_LEASE, LEASE_US_DEFAULT);
    subscription->reply = client->replies_decided + 1;
    model_expect(outcome, "OK");
}

void model_unsub(struct model_client *client, const struct request *request,
                 const struct outcome *outcome)
{
    g_ptr_array_remove(client->subscriptions, named(client, request));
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
        held += lease->subscription == subscription && !lease->is_over &&
                lease->deadline > model.now[STEADY_CLOCK];
    return held;
}

static bool calls_unknown(const char *reply, uint64_t tag)
{
    if (!reply || !g_str_has_prefix(reply, "NOT_FOUND"))
        return false;
    char word[32];
    g_snprintf(word, sizeof word, " %llu ", (unsigned long long)tag);
    g_autofree char *words = g_strconcat(reply, " ", NULL);
    return strcmp(reply, "NOT_FOUND") == 0 || strstr(words, word);
}

/* The engine does not say when the lease of a job that has gone runs out; its reply does. */
static struct model_lease *held_lease(struct model_client *client, uint64_t tag, const char *reply)
{
    EACH (struct model_lease, lease, client->leases) {
        if (lease->tag != tag)
            continue;
        bool may_have_run_out =
            lease->job->lease != lease && lease->deadline <= model.now[STEADY_CLOCK];
        if (!lease->is_over && !(may_have_run_out && calls_unknown(reply, tag)))
            return lease;
        g_ptr_array_remove(client->leases, lease);
        return NULL;
    }
    return NULL;
}

static struct ending ending_of(const struct model_client *client, const struct request *request)
{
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
    uint64_t tag = 0;
    for (struct text words = request->words; request_next_tag(&words, &tag);) {
        struct model_lease *lease = held_lease(client, tag, outcome->reply);
        if (!lease) {
            g_string_append_printf(unknown, " %llu", (unsigned long long)tag);
        } else if (request->verb == VERB_TOUCH) {
            lease->deadline = model.now[STEADY_CLOCK] + lease->subscription->lease_us;
        } else {
            g_ptr_array_remove(client->leases, lease);
            if (lease->job->lease == lease)
                model_settle(lease->job, &ending, outcome->status.time);
        }
    }
    model_expect(outcome, "%s%s", unknown->len ? "NOT_FOUND" : "OK",
                 request->verb == VERB_NACK ? "" : unknown->str);
}

static bool may_end_so(const struct model_lease *lease, enum ending_kind kind)
{
    if (lease->has_ending)
        return kind == lease->ending.kind;
    if (!lease->client)
        return false;
    if (kind == ENDING_LAPSED && lease->deadline <= model.now[STEADY_CLOCK])
        return true;
    if (model.is_stopping)
        return kind == ENDING_RELEASED;
    return kind == ENDING_LAPSED && (lease->client->is_leaving || fake_kernel.memory_failed);
}

void model_lease_ends(struct model_job *job, const struct ending *ending, bool is_frozen)
{
    /* The model has purged it at once, and the engine is on its way. */
    if (!job->lease && is_frozen)
        return;
    if (!job->lease) {
        insist(job->exists && ending->kind == ENDING_FATAL && fake_kernel.read_failed,
               "promise 4: a lease of %s %s ends that never began", job->queue->name, job->id);
        job->lease = model_allocate(sizeof *job->lease);
        *job->lease = (struct model_lease){.has_ending = true, .ending.kind = ENDING_FATAL};
        job->was_leased = true;
    }
    struct model_lease *lease = job->lease;
    trace("engine: the lease of %s %s ends: %.*s", job->queue->name, job->id,
          TEXT_ARGS(ending->error));
    insist(!lease->is_over && may_end_so(lease, ending->kind),
           "promise 4: the lease of %s %s ends (kind %d) for no reason", job->queue->name, job->id,
           ending->kind);
    job->queue->version++;
    lease->ending.kind = ending->kind;
    lease->is_over = true;
}
