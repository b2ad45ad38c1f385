#include "tests/sim/tap.h"

#include "daemon/engine/audience.h"
#include "daemon/engine/changes.h"
#include "daemon/engine/commands.h"
#include "tests/sim/fakes/kernel.h"
#include "tests/sim/peer.h"

/* Who appends the records. */
enum author { BY_ENGINE, BY_COMMAND, BY_SWEEP, BY_COMPACTION };

static struct {
    GHashTable *jobs; /* by the low half of their digests */
    enum author author;
    struct outcome outcome;
    struct session *framed;
} tap;

void tap_begin(void)
{
    tap.jobs = g_hash_table_new(NULL, NULL);
}

void tap_end(void)
{
    g_hash_table_unref(tap.jobs);
}

static struct model_client *client_of(const struct session *session)
{
    return ((struct peer *)session->owner)->client;
}

static struct model_job *job_of(struct digest digest)
{
    struct model_job *job = g_hash_table_lookup(tap.jobs, (void *)digest.low);
    insist(job, "a record is about a job that was never put");
    return job;
}

const int64_t *tap_clocks(const struct engine *engine)
{
    return engine->now;
}

bool tap_will_retry(const struct engine *engine)
{
    return timer_is_set(&engine->on_disk.retry) || timer_is_set(&engine->crowd_timer);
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

void tap_note_isolation(void)
{
    for (const struct peer *peer = sim_peers; peer < sim_peers + PEERS_MAX; peer++) {
        if (!peer->session)
            continue;
        enum isolation isolation = peer->session->isolation;
        peer->client->is_isolated = isolation == ISOLATION_AWAITED || isolation == ISOLATION_ON;
        peer->client->has_waited_for_isolation = isolation == ISOLATION_WAIVED;
        LIST_EACH(node, &peer->session->leases)
        {
            const struct lease *held = OWNER(node, struct lease, in_list);
            EACH (struct model_lease, lease, peer->client->leases)
                if (lease->tag == held->tag)
                    lease->is_extended =
                        held->timer.near.time <= model.now[STEADY_CLOCK] + US_PER_S;
        }
    }
}

WRAP(record_ref, journal_append, struct journal *journal, const struct record *record)
{
    record_ref ref = __real_journal_append(journal, record);
    model.batch = journal_last_batch(journal);
    if (!model.is_listening)
        return ref;
    if (tap.author == BY_COMMAND)
        hear_command_record(record);
    else if (tap.author == BY_SWEEP)
        hear_sweep_record(record);
    else if (tap.author == BY_ENGINE && record->type <= RECORD_END)
        model_job_changes(job_of(record->digest),
                          record->type == RECORD_END ? NULL : &record->status);
    return ref;
}

WRAP(bool, compaction_run, struct engine *engine)
{
    tap.author = BY_COMPACTION;
    bool has_more = __real_compaction_run(engine);
    tap.author = BY_ENGINE;
    return has_more;
}

WRAP(void, sweep_run, struct engine *engine, struct queue *queue)
{
    tap.author = BY_SWEEP;
    __real_sweep_run(engine, queue);
    tap.author = BY_ENGINE;
}

WRAP(enum journal_answer, sweep_job, struct engine *engine, job_handle job, struct text id)
{
    enum author author = tap.author;
    tap.author = BY_SWEEP;
    enum journal_answer answer = __real_sweep_job(engine, job, id);
    tap.author = author;
    return answer;
}

WRAP(void, subscription_free_slot, struct subscription *subscription)
{
    /* It is called for the lease that has just left its session's table. */
    struct session *session = subscription->session;
    struct model_client *client = client_of(session);
    EACH (struct model_lease, lease, client->leases) {
        bool is_held = false;
        LIST_EACH(node, &session->leases)
        is_held |= OWNER(node, struct lease, in_list)->tag == lease->tag;
        if (!is_held && model.is_listening && tap.author != BY_COMMAND) {
            model_tag_ends(client, lease->tag, session->is_finished);
            goto done;
        }
    }
done:
    __real_subscription_free_slot(subscription);
}

WRAP(void, lease_end_soon, struct engine *engine, struct lease *lease, const struct ending *ending)
{
    if (model.is_listening && !lease->is_stale)
        model_lease_ends(job_of(engine_job(engine, lease->job)->digest), ending);
    __real_lease_end_soon(engine, lease, ending);
}

WRAP(void, session_drop, struct session *session)
{
    struct peer *peer = session->owner;
    trace("engine: drops client %d", peer->client->number);
    insist(world_lacks_memory(), "client %d is dropped with memory to spare", peer->client->number);
    peer->was_dropped = peer->client->is_leaving = true;
    __real_session_drop(session);
}

WRAP(struct buffer *, frame_buffer, struct session *session)
{
    tap.framed = session;
    return __real_frame_buffer(session);
}

WRAP(void, reply_job, struct buffer *out, const struct job_frame *frame)
{
    world_totals.deliveries++;
    tap_note_isolation();
    if (model.is_listening)
        model_frame(client_of(tap.framed), frame);
    __real_reply_job(out, frame);
}

WRAP(bool, gate_check, struct gate *gate, struct request *request, struct refusal *refusal)
{
    struct peer *peer = OWNER(gate, struct session, gate)->owner;
    enum verb verb = request->verb;
    peer->has_begun = false;
    world_totals.commands++;
    if (verb == VERB_QUIT)
        peer->client->is_leaving = peer->client->has_quit = true;
    /* These touch nothing, and have no handler to listen to. */
    if (model.is_listening && (verb == VERB_PING || verb == VERB_HELP || verb == VERB_QUIT ||
                               verb == VERB_AUTH || verb == VERB_CLUSTER))
        model_reply_decided(peer->client, NULL, 0);
    return __real_gate_check(gate, request, refusal);
}

/* What one of the buffers has gained, without its line end; NULL if memory ran out. */
static char *new_reply(const struct buffer *const buffers[3], const size_t sizes[3])
{
    if (buffers[0]->failed || buffers[1]->failed || buffers[2]->failed)
        return NULL;
    for (int at = 0; at < 3; at++) {
        struct text added = text_after(buffer_text(buffers[at]), sizes[at]);
        if (added.size)
            return g_strndup(added.data, added.size - strlen("\r\n"));
    }
    world_fail("a command has no reply");
}

static enum step hear_command(command_handler *handler, struct session *session,
                              const struct request *request)
{
    if (!model.is_listening)
        return handler(session, request);
    struct peer *peer = session->owner;
    if (!peer->has_begun)
        model_command_begins(peer->client, request);
    peer->has_begun = true;
    const struct buffer *const buffers[] = {&session->output, &session->held[0].bytes,
                                            &session->held[1].bytes};
    size_t sizes[] = {buffer_size(buffers[0]), buffer_size(buffers[1]), buffer_size(buffers[2])};
    bool was_sweeping = session->is_sweeping;

    /* STATS lets the engine catch up first. */
    tap.author = request->verb == VERB_STATS ? BY_ENGINE : BY_COMMAND;
    tap.outcome = (struct outcome){0};
    enum step step = handler(session, request);
    tap.author = BY_ENGINE;

    fake_kernel.is_in_daemon = false;
    if (session->is_sweeping && !was_sweeping) {
        trace("engine: begins a sweep for client %d", peer->client->number);
        model_queue(request->queue)->sweeper = peer->client;
    }
    if (step == STEP_DONE) {
        g_autofree char *reply = new_reply(buffers, sizes);
        trace("engine: decides for client %d: %.300s", peer->client->number,
              reply ? reply : "(lost)");
        peer->client->is_leaving = peer->client->is_leaving || !reply;
        tap.outcome.reply = reply;
        model_command(peer->client, request, &tap.outcome);
    }
    fake_kernel.is_in_daemon = true;
    return step;
}

#define HEAR(name)                                                                                 \
    WRAP(enum step, name, struct session *session, const struct request *request)                  \
    {                                                                                              \
        return hear_command(__real_##name, session, request);                                      \
    }

HEAR(run_put)
HEAR(run_cancel)
HEAR(run_move)
HEAR(run_get)
HEAR(run_list)
HEAR(run_queues)
HEAR(run_stats)
HEAR(run_timeline)
HEAR(run_sub)
HEAR(run_unsub)
HEAR(run_ack)
HEAR(run_nack)
HEAR(run_touch)
HEAR(run_release)
HEAR(run_queue)
HEAR(run_pause)
HEAR(run_revive)
HEAR(run_purge)
