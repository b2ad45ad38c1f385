/* What must hold when a job goes out, and when bytes reach a client. */

#include "protocol/names.h"
#include "tests/sim/fakes/drive.h"
#include "tests/sim/fakes/kernel.h"
#include "tests/sim/model/model.h"

enum { RATE_SLACK_US = 201 };

static void check_order(const struct model_job *job)
{
    EACH (struct model_job, other, job->queue->jobs)
        insist(!model_overtakes(job, other), "promise 3: %s %s goes out before %s",
               job->queue->name, job->id, other->id);
    /* A step of the wall clock changes the order too, so there is no place to keep. */
    insist(world.weather.wall_steps || model_batch_that_clears_way(job) <= drive_synced_batch(),
           "promise 3: %s %s goes out before a job that a crash could bring back", job->queue->name,
           job->id);
}

static void check_queue_is_open(struct model_queue *queue)
{
    const struct model_settings *settings = &queue->settings;
    int64_t now = model.now[STEADY_CLOCK];
    insist(!settings->paused, "%s delivers while it is paused", queue->name);
    insist(!model.is_stopping, "%s delivers during a stop", queue->name);
    insist(now >= model.started_at + settings->grace_us, "%s delivers in its grace", queue->name);
    insist(!settings->rate.count || !queue->delivered_at ||
               now - queue->delivered_at + RATE_SLACK_US >=
                   settings->rate.per_us / settings->rate.count,
           "%s delivers faster than its rate", queue->name);
    queue->delivered_at = now;
}

static struct model_lease *deliver(const struct job_frame *frame, const char *destination)
{
    struct model_job *job = model_job(model_queue(frame->queue), frame->id);
    const char *queue = job->queue->name;
    insist(job->exists && !state_has_ended(job->state),
           "promise 5: %s %s goes out after it has ended", queue, job->id);
    insist(model_state(job) != STATE_WAITING, "promise 2: %s %s goes out %lld us early", queue,
           job->id, (long long)(job->time.us - model.now[job->time.clock]));
    insist(model_state(job) == STATE_READY, "%s %s goes out while it is %s", queue, job->id,
           state_name(model_state(job)));
    insist(job->was_in_step || model_expiry(job) > model.now[STEADY_CLOCK],
           "%s %s goes out after its expiry", queue, job->id);
    insist(destination == model_destination(job), "%s %s goes to the wrong place", queue, job->id);
    insist(model_hash(frame->payload) == job->payload_hash, "%s %s has the wrong payload", queue,
           job->id);
    insist(frame->due_ms == model_wall_ms(job->due) && frame->attempt == job->attempts + 1,
           "%s %s goes out as due %lld, attempt %u; it should be %lld, %lld", queue, job->id,
           (long long)frame->due_ms, frame->attempt, model_wall_ms(job->due),
           (long long)job->attempts + 1);
    insist(!model_is_blocked(job) || fake_kernel.memory_failed,
           "promise 3: %s %s goes out while what it replaced is still out", queue, job->id);
    check_order(job);
    check_queue_is_open(job->queue);

    job->queue->version++;
    job->lease = model_allocate(sizeof *job->lease);
    job->lease->job = job;
    model_admit(job->lease);
    job->was_leased = job->firing->went_out = true;
    job->stale_lease = NULL;
    return job->lease;
}

static uint64_t batch_shown(const struct model_job *job)
{
    return MAX(job->timed_batch, job->queue->settings.batch);
}

static void check_is_synced(uint64_t batch, const char *what)
{
    insist(batch <= drive_synced_batch(),
           "promise 1: \"%.100s\" is out before batch %llu is synced", what,
           (unsigned long long)batch);
}

void model_frame(struct model_client *client, const struct job_frame *frame)
{
    trace("engine: %.*s %.*s goes to client %d as tag %llu", TEXT_ARGS(frame->queue),
          TEXT_ARGS(frame->id), client->number, (unsigned long long)frame->tag);
    struct model_lease *lease = deliver(frame, NULL);
    struct model_job *job = lease->job;
    if (!frame->tag) {
        model_take_gets(client, lease, frame->meta);
        return;
    }
    const char *receipt =
        memmem(frame->meta.data, frame->meta.size, "\"receipt\":\"", strlen("\"receipt\":\""));
    if (receipt) {
        struct text text = text_after(frame->meta, (size_t)(receipt - frame->meta.data) +
                                                       strlen("\"receipt\":\""));
        model_issue_receipt(lease, (struct text){text.data, text.size - strlen("\"}")})->is_known =
            true;
    }
    struct model_subscription *subscription = model_subscription_to(client, job->queue);
    insist(subscription || client->is_leaving, "client %d gets a job unasked", client->number);
    insist(frame->tag > client->last_tag, "a tag is used again");
    client->last_tag = lease->tag = frame->tag;
    lease->client = client;
    if (!subscription)
        return;
    insist(!job->is_suspect || !client->leases->len || client->has_waited_for_isolation,
           "the suspect %s %s goes out beside other jobs", job->queue->name, job->id);
    EACH (struct model_lease, other, client->leases)
        insist(!other->is_alone, "%s %s goes out beside a suspect", job->queue->name, job->id);
    lease->is_alone = job->is_suspect && !client->leases->len;
    insist(client->is_leaving || model_held(client, subscription) < subscription->prefetch,
           "client %d gets more than its prefetch", client->number);
    lease->subscription = subscription;
    bool is_unsent = subscription->has_meta && !frame->meta.size && fake_kernel.memory_failed;
    client->is_leaving |= is_unsent;
    insist(is_unsent || (receipt != NULL) == (subscription->has_meta && !subscription->is_auto),
           "a receipt is missing or unasked");
    lease->deadline = model.now[STEADY_CLOCK] + subscription->lease_us;
    lease->has_ending = subscription->is_auto;
    lease->ending.kind = ENDING_DONE;
    if (!subscription->is_auto)
        g_ptr_array_add(client->leases, lease);

    if (is_unsent)
        return;
    struct parcel parcel = {
        .line =
            g_strdup_printf("JOB %llu %s %s %lld %u %zu%s%.*s", (unsigned long long)frame->tag,
                            job->queue->name, job->id, (long long)frame->due_ms, frame->attempt,
                            job->payload_size, frame->meta.size ? " " : "", TEXT_ARGS(frame->meta)),
        .batch = batch_shown(job),
        .after_reply = MAX(subscription->reply, job->put_by == client ? job->put_reply : 0),
        .payload_hash = job->payload_hash,
        .lineage = job->lineage,
    };
    g_queue_push_tail(&client->frames, g_memdup2(&parcel, sizeof parcel));
}

static void check_webhook_id(const struct model_job *job, const char *id)
{
    insist(!job->firing->webhook_id || job->firing->webhook_id == id,
           "the webhook-id of %s %s changes between attempts", job->queue->name, job->id);
    insist(job->firing->webhook_id || !job->lineage->last_firing ||
               job->lineage->last_firing->webhook_id != id,
           "two firings of %s %s have one webhook-id", job->queue->name, job->id);
    job->firing->webhook_id = id;
    job->lineage->last_firing = job->firing;
}

struct model_lease *model_call(const struct webhook_call *call)
{
    const char *destination = model_intern(call->url.size ? call->origin : call->endpoint);
    trace("engine: %.*s %.*s goes to %s", TEXT_ARGS(call->queue), TEXT_ARGS(call->id), destination);
    struct job_frame frame = {
        0, call->queue, call->id, call->due_ms, call->attempt, .payload = call->payload};
    struct model_lease *lease = deliver(&frame, destination);
    struct model_job *job = lease->job;
    const struct model_route *route =
        job->route.destination ? &job->route : &job->queue->settings.route;
    insist(model_intern(call->url) == route->url, "%s goes to the wrong URL", job->id);
    check_is_synced(batch_shown(job), job->id);
    check_webhook_id(job, model_intern(call->webhook_id));
    job->lineage->was_seen = true;
    lease->destination = destination;
    g_ptr_array_add(model.calls, lease);
    return lease;
}

void model_call_ends(struct model_lease *call, const struct webhook_outcome *outcome)
{
    g_ptr_array_remove(model.calls, call);
    call->has_ending = true;
    call->is_over = call->job->lease != call;
    call->ending = (struct ending){.kind = ENDING_RELEASED};
    if (!outcome)
        return;
    call->ending = (struct ending){ENDING_FAILED,
                                   {outcome->retry_after_us, STEADY_CLOCK},
                                   .error = {model_intern(outcome->error), outcome->error.size}};
    if (outcome->verdict == WEBHOOK_DONE || outcome->verdict == WEBHOOK_GONE)
        call->ending.kind = outcome->verdict == WEBHOOK_DONE ? ENDING_DONE : ENDING_FATAL;
    if (outcome->verdict >= WEBHOOK_OUTAGE)
        g_hash_table_insert(model.failing_destinations, (char *)call->destination,
                            GSIZE_TO_POINTER(model.now[STEADY_CLOCK]));
}

void model_reply_decided(struct model_client *client, const char *line, uint64_t batch)
{
    client->replies_decided++;
    struct parcel parcel = {.line = g_strdup(line), .batch = batch};
    g_queue_push_tail(&client->replies, g_memdup2(&parcel, sizeof parcel));
}

bool model_reply_arrives(struct model_client *client, const char *line)
{
    struct parcel *parcel = g_queue_peek_head(&client->replies);
    if (!parcel || !(parcel->line ? strcmp(parcel->line, line) == 0 : g_str_has_prefix(line, "OK")))
        return false;
    check_is_synced(parcel->batch, line);
    client->replies_seen++;
    g_free(parcel->line);
    g_free(g_queue_pop_head(&client->replies));
    return true;
}

void model_frame_arrives(struct model_client *client, const char *line, struct text payload)
{
    g_autofree struct parcel *parcel = g_queue_pop_head(&client->frames);
    insist(parcel && strcmp(parcel->line, line) == 0 && parcel->payload_hash == model_hash(payload),
           "\"%s\" is not the next frame that was decided", line);
    check_is_synced(parcel->batch, line);
    insist(client->replies_seen >= parcel->after_reply,
           "\"%s\" overtakes the reply to its SUB or PUT", line);
    parcel->lineage->was_seen = true;
    g_free(parcel->line);
}
