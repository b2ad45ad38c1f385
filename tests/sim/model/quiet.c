/* What an engine that has gone to sleep must not have left undone. A stalled client or a hung
 * endpoint excuses only its own jobs. */

#include "tests/sim/model/model.h"

static bool queue_is_open(const struct model_queue *queue)
{
    const struct model_settings *settings = &queue->settings;
    int64_t now = model.now[STEADY_CLOCK];
    int64_t from = later(model.started_at, later(queue->delivered_at, queue->rate_set_at));
    return !settings->paused && now >= model.started_at + settings->grace_us &&
           (!settings->rate.count || now > from + settings->rate.per_us / settings->rate.count);
}

static bool has_free_subscriber(const struct model_queue *queue)
{
    bool has_memory = !world_lacks_memory();
    /* So little memory is filled by what any connection may hold. */
    EACH (struct model_client, client, model.clients)
        if (client->is_stalled && !has_memory)
            return false;
    EACH (struct model_client, client, model.clients) {
        if (client->take.queue == queue && !client->is_stalled && !client->is_isolated)
            return true;
        const struct model_subscription *subscription = model_subscription_to(client, queue);
        if (subscription && !client->is_stalled && !client->is_leaving &&
            !(client->is_isolated && client->leases->len) &&
            model_held(client, subscription) < (has_memory ? subscription->prefetch : 1))
            return true;
    }
    return false;
}

static bool endpoint_is_free(const char *destination)
{
    EACH (struct model_lease, call, model.calls)
        if (call->destination == destination)
            return false;
    /* A pause lasts a minute at most. */
    void *failed_at = NULL;
    return !g_hash_table_lookup_extended(model.failing_destinations, destination, NULL,
                                         &failed_at) ||
           model.now[STEADY_CLOCK] > (int64_t)GPOINTER_TO_SIZE(failed_at) + 60 * US_PER_S;
}

static const char *neglect_of(const struct model_job *job)
{
    int64_t now = model.now[STEADY_CLOCK];
    if (state_has_ended(job->state))
        return job->since + job->queue->settings.retain_us <= now ? "forgotten" : NULL;
    if (job->lease) {
        const struct model_lease *lease = job->lease;
        bool has_run_out = (lease->client || lease->is_detached) && lease->deadline <= now;
        return lease->is_over || has_run_out ? "taken back" : NULL;
    }
    if (model_state(job) != STATE_READY)
        return NULL;
    if (model_expiry(job) <= now)
        return job->was_in_step ? NULL : "dropped as expired";
    const char *destination = model_destination(job);
    return queue_is_open(job->queue) && !model_is_blocked(job) && model_is_admitted(job) &&
                   (destination ? endpoint_is_free(destination) : has_free_subscriber(job->queue))
               ? "delivered"
               : NULL;
}

const char *model_neglect(void)
{
    static char text[512];
    EACH (struct model_queue, queue, model.queues)
        EACH (struct model_job, job, queue->jobs) {
            const char *neglect = job->exists ? neglect_of(job) : NULL;
            if (!neglect)
                continue;
            g_snprintf(text, sizeof text, "%s %s should have been %s", queue->name, job->id,
                       neglect);
            return text;
        }
    return NULL;
}

size_t model_live_bytes(void)
{
    enum { RECORD_BYTES = 200 };
    size_t bytes = 0;
    EACH (struct model_queue, queue, model.queues) {
        bytes += RECORD_BYTES;
        EACH (struct model_job, job, queue->jobs)
            if (job->exists)
                bytes += RECORD_BYTES + job->payload_size +
                         (job->error ? RECORD_BYTES + strlen(job->error) : 0);
    }
    return bytes;
}
