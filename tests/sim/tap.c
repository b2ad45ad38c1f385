#include "tests/sim/tap.h"

#include "tests/sim/fakes/kernel.h"
#include "tests/sim/peer.h"

static struct {
    GHashTable *jobs; /* by the low half of their digests */
    struct outcome outcome;
    char *reply; /* of the command at hand; NULL if memory ran out */
    bool has_reply;
} tap;

void tap_begin(void)
{
    tap.jobs = g_hash_table_new(NULL, NULL);
}

void tap_end(void)
{
    g_hash_table_unref(tap.jobs);
    g_clear_pointer(&tap.reply, g_free);
}

static struct peer *peer_of(const struct session *session)
{
    return OWNER(session_owner_of(session), struct peer, owner);
}

static struct model_job *job_of(struct digest digest)
{
    struct model_job *job = g_hash_table_lookup(tap.jobs, (void *)digest.low);
    insist(job, "a record is about a job that was never put");
    return job;
}

void tap_wall_steps(void)
{
    EACH (struct model_queue, queue, model.queues) {
        queue->version++;
        EACH (struct model_job, job, queue->jobs) {
            bool is_on_wall = job->due.clock == WALL_CLOCK || job->time.clock == WALL_CLOCK;
            if (job->exists && is_on_wall && (model_state(job) == STATE_READY || job->is_retrying))
                job->was_in_step = true;
        }
    }
}

static void hear_command_record(const struct record *record)
{
    if (record->type == RECORD_SOURCE) {
        tap.outcome.serial_batch = model.batch;
        return;
    }
    tap.outcome.was_stored = true;
    if (record->type == RECORD_JOB)
        g_hash_table_insert(tap.jobs, (void *)record->digest.low,
                            model_job(model_queue(record->queue), record->job.id));
    if (record->type == RECORD_JOB || record->type == RECORD_STATUS)
        tap.outcome.status = record->status;
}

/* The model does a sweep in one instant: when its plan is stored. */
static void hear_sweep_record(const struct record *record)
{
    if (record->type == RECORD_QUEUE && record->of_queue.sweep)
        model_sweep(model_queue(record->queue), record->of_queue.sweep);
}

static void appended(const struct record *record, enum activity activity, uint64_t batch)
{
    model.batch = batch;
    if (!model.is_listening)
        return;
    if (activity == ACTIVITY_COMMAND)
        hear_command_record(record);
    else if (activity == ACTIVITY_START)
        model_mark_as_started(job_of(record->digest));
    else if (activity == ACTIVITY_SWEEP)
        hear_sweep_record(record);
    else if (activity == ACTIVITY_SCHEDULE && record->type <= RECORD_END)
        model_job_changes(job_of(record->digest),
                          record->type == RECORD_END ? NULL : &record->status);
}

/* The model knows of these only that they are answered OK. */
static bool touches_nothing(const struct request *request)
{
    return command_specs[request->verb].route == ROUTE_SESSION;
}

static void executing(struct session *session, const struct request *request)
{
    struct peer *peer = peer_of(session);
    if (model.is_listening && !peer->has_begun && !touches_nothing(request))
        model_command_begins(peer->client, request);
    peer->has_begun = true;
    tap.outcome = (struct outcome){0};
    tap.has_reply = false;
}

static void encode_result(struct buffer *out, const struct result *result)
{
    size_t size = buffer_size(out);
    result_add_reply(out, result);
    struct text added = text_after(buffer_text(out), out->failed ? 0 : size);
    g_free(tap.reply);
    tap.has_reply = true;
    tap.reply = out->failed ? NULL : g_strndup(added.data, added.size - strlen("\r\n"));
}

static void executed(struct session *session, const struct request *request, enum step step)
{
    if (!model.is_listening || step != STEP_DONE || touches_nothing(request))
        return;
    struct model_client *client = peer_of(session)->client;
    if (!tap.has_reply) {
        model_take_begins(client, request);
        return;
    }
    fake_kernel.is_in_daemon = false;
    trace("engine: decides for client %d: %.300s", client->number,
          tap.reply ? tap.reply : "(lost)");
    client->is_leaving = client->is_leaving || !tap.reply;
    tap.outcome.reply = tap.reply;
    model_command(client, request, &tap.outcome);
    fake_kernel.is_in_daemon = true;
}

static void poll_answered(struct session *session)
{
    struct model_client *client = peer_of(session)->client;
    fake_kernel.is_in_daemon = false;
    client->is_leaving = client->is_leaving || !tap.reply;
    if (model.is_listening)
        model_take_ends(client, tap.reply);
    fake_kernel.is_in_daemon = true;
}

static void sweep_started(struct session *session, struct text queue)
{
    trace("engine: begins a sweep for client %d", peer_of(session)->client->number);
    if (model.is_listening)
        model_queue(queue)->sweeper = peer_of(session)->client;
}

static void delivered(struct session *session, const struct job_frame *frame)
{
    world_totals.deliveries++;
    if (model.is_listening)
        model_frame(peer_of(session)->client, frame);
}

static void isolation_changed(struct session *session, enum isolation isolation)
{
    struct model_client *client = peer_of(session)->client;
    client->is_isolated = isolation == ISOLATION_AWAITED || isolation == ISOLATION_ON;
    client->has_waited_for_isolation = isolation == ISOLATION_WAIVED;
}

static void lease_extended(struct session *session, uint64_t tag, int64_t until)
{
    insist(until <= model.now[STEADY_CLOCK] + US_PER_S, "a lease is extended by over a second");
    EACH (struct model_lease, lease, peer_of(session)->client->leases)
        if (lease->tag == tag)
            lease->deadline = until;
}

static void tag_ended(struct session *session, uint64_t tag, bool has_left)
{
    if (model.is_listening)
        model_tag_ends(peer_of(session)->client, tag, has_left);
}

static void lease_ending(struct digest digest, const struct ending *ending)
{
    if (model.is_listening)
        model_lease_ends(job_of(digest), ending);
}

static void lease_detached(uint64_t delivery, int64_t until)
{
    if (model.is_listening)
        model_lease_detached(delivery, until);
}

static void detached_ending(uint64_t delivery, const struct ending *ending)
{
    if (model.is_listening)
        model_detached_ends(delivery, ending);
}

static void lease_restored(uint64_t delivery, int64_t until)
{
    if (model.is_listening)
        model_lease_restored(delivery, until);
}

static void began(struct session *session, const struct request *request)
{
    struct peer *peer = peer_of(session);
    peer->has_begun = false;
    world_totals.commands++;
    if (request->verb == VERB_QUIT)
        peer->client->is_leaving = peer->client->has_quit = true;
    if (model.is_listening && touches_nothing(request))
        model_reply_decided(peer->client, NULL, 0);
}

static void dropped(struct session *session)
{
    struct peer *peer = peer_of(session);
    trace("engine: drops client %d", peer->client->number);
    insist(world_lacks_memory(), "client %d is dropped with memory to spare", peer->client->number);
    peer->was_dropped = peer->client->is_leaving = true;
}

const struct observer tap_observer = {
    appended,       executing,         executed,       poll_answered, sweep_started,
    delivered,      isolation_changed, lease_extended, tag_ended,     lease_ending,
    lease_detached, detached_ending,   lease_restored};
const struct session_observer tap_session_observer = {began, dropped};
const struct codec tap_codec = {reader_next, encode_result, reply_job, NULL};
