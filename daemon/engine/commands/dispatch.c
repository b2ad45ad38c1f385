#include "daemon/engine/commands/dispatch.h"

#include "daemon/core/prefetch.h"
#include "daemon/engine/commands/arguments.h"
#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/commands/take.h"
#include "daemon/engine/delivery/tags.h"
#include "daemon/engine/state/clock.h"
#include "daemon/engine/state/sweep.h"

#include <stdlib.h>

static enum step run_cluster(struct client *client, const struct request *request)
{
    (void)request;
    return answer(client, (struct result){.data = TEXT("{\"nodes\":[],\"shards\":[]}")});
}

/* While a queue has a sweep, a command that names it and no job waits, unless its row says that it
 * neither looks at the jobs nor could change what the sweep does. */
static const struct {
    command_handler *run;
    bool passes_sweep;
} handlers[VERB_COUNT] = {
    [VERB_PUT] = {run_put},
    [VERB_RESTORE] = {run_put},
    [VERB_CANCEL] = {run_cancel},
    [VERB_MOVE] = {run_move},
    [VERB_UPDATE] = {run_update},
    [VERB_GET] = {run_get},
    [VERB_LIST] = {run_list},
    [VERB_DUMP] = {run_list},
    [VERB_HISTORY] = {run_history},
    [VERB_QUEUES] = {run_queues},
    [VERB_STATS] = {run_stats},
    [VERB_TIMELINE] = {run_timeline},
    [VERB_TRENDS] = {run_trends, .passes_sweep = true},
    [VERB_ENDPOINTS] = {run_endpoints, .passes_sweep = true},
    [VERB_SUB] = {run_sub, .passes_sweep = true},
    [VERB_UNSUB] = {run_unsub, .passes_sweep = true},
    [VERB_TAKE] = {run_take, .passes_sweep = true},
    [VERB_ACK] = {run_ack},
    [VERB_NACK] = {run_nack},
    [VERB_TOUCH] = {run_touch},
    [VERB_RELEASE] = {run_release},
    [VERB_QUEUE] = {run_queue},
    [VERB_PAUSE] = {run_pause, .passes_sweep = true},
    [VERB_RESUME] = {run_pause, .passes_sweep = true},
    [VERB_REVIVE] = {run_revive},
    [VERB_PURGE] = {run_purge},
    [VERB_CLUSTER] = {run_cluster},
    [VERB_ADVANCE] = {run_advance},
};

struct client *client_create(struct scheduler *scheduler, struct session *session,
                             const struct client_calls *calls)
{
    struct state *state = scheduler->state;
    struct client *client = memory_resize(&state->store.memory, NULL, sizeof *client);
    *client = (struct client){
        .state = state,
        .scheduler = scheduler,
        .consumer = {state, session, calls, .subscriptions.seed = state->setup.seed},
    };
    state->client_count++;
    return client;
}

void client_destroy(struct client *client, enum departure departure)
{
    if (client->taker)
        taker_abandon(client->taker);
    end_progress(client);
    list_remove(&client->in_waiting);
    consumers_remove(client->scheduler->consumers, &client->consumer, departure);
    client->state->client_count--;
    free(client);
}

void client_note_input(struct client *client, struct reading reading)
{
    state_set_time(client->state, reading);
    client->read_at = steady_now(client->state);
    /* A test clock is exact, so a delay needs no rounding up. */
    client->read_doubt_us = client->state->setup.has_test_clock ? -1 : reading.doubt_us;
}

/* False if it is about no one job. */
static bool find_digest(struct client *client, struct command *command)
{
    const struct request *request = &command->request;
    if (request->id.size) {
        command->digest = digest_of(client->state, request->queue, request->id);
        return true;
    }
    if (command_specs[request->verb].shape == SHAPE_JOB) {
        make_id(client->state, command);
        return true;
    }
    struct text words = request->words;
    struct lease_name name;
    const struct lease *lease = request->verb == VERB_ACK && lease_name_take(&words, &name)
                                    ? tags_find(&client->consumer, name.tag)
                                    : NULL;
    if (lease && lease->job)
        command->digest = state_job(client->state, lease->job)->digest;
    return lease && lease->job;
}

void client_prepare(struct client *client, struct command *commands, size_t count)
{
    static_assert((int)PREPARED_COMMANDS_MAX <= PREFETCHED_LANES_MAX, "they are taken together");
    const struct store *store = &client->state->store;
    struct digest digests[PREPARED_COMMANDS_MAX];
    struct text queues[PREPARED_COMMANDS_MAX];
    size_t digest_count = 0, queue_count = 0;
    for (struct command *command = commands; command < commands + count; command++) {
        if (find_digest(client, command))
            digests[digest_count++] = command->digest;
        if (prefetch_pays(store) && command->request.id.size &&
            !(queue_count && text_equal(queues[queue_count - 1], command->request.queue)))
            queues[queue_count++] = command->request.queue;
    }
    /* The later steps wait for the first, which one command alone has nothing to overlap with. */
    if (digest_count <= 1) {
        index_prefetch(&store->index, digests, digest_count);
        return;
    }
    prefetch_jobs(client->state, digests, digest_count);
    if (queue_count)
        prefetch_queues(store, queues, queue_count);
}

static enum step dispatch(struct client *client, const struct request *request)
{
    struct state *state = client->state;
    struct queue *queue = request->queue.size && !request->queue_is_prefix
                              ? store_find_queue(&state->store, request->queue)
                              : NULL;
    if (queue && queue->sweep) {
        bool only_shows_settings = request->verb == VERB_QUEUE && !request_writes(request);
        if (!request->id.size && !handlers[request->verb].passes_sweep && !only_shows_settings)
            return wait_on_sweep(client, queue);
        job_handle job = request->id.size ? find_job(state, client->command->digest) : 0;
        enum step step = STEP_DONE;
        if (job && !has_room(client, sweep_job(state, job, request->id), &step))
            return step;
    }
    OBSERVE(state, executing, client->consumer.session, request);
    enum activity before = begin_activity(state, ACTIVITY_COMMAND);
    command_handler *run = handlers[request->verb].run;
    enum step step = request_has(request, OPTION_SERIAL) ? run_with_serial(client, request, run)
                                                         : run(client, request);
    state->activity = before;
    OBSERVE(state, executed, client->consumer.session, request, step);
    return step;
}

enum step client_execute(struct client *client, struct command *command)
{
    list_remove(&client->in_waiting);
    if (client->taker)
        return STEP_WAIT;
    client->command = command;
    client->verb = command->request.verb;
    enum step step = dispatch(client, &command->request);
    assert(step != STEP_DONE || !client->progress || client->taker);
    client->consumer.is_waiting = step == STEP_WAIT;
    return step;
}

void client_interrupt(struct client *client)
{
    if (client->taker)
        taker_interrupt(client->taker);
}

size_t client_jobs_held(const struct client *client)
{
    return client->consumer.lease_count;
}

void client_resume(struct client *client)
{
    consumer_unblock(&client->consumer);
}

void client_set_meter(struct client *client, struct meter *meter)
{
    client->consumer.meter = meter;
}

void client_ask_meter(struct client *client)
{
    consumer_ask_meter(&client->consumer);
}

void client_end_isolation(struct client *client)
{
    consumer_set_isolation(&client->consumer, ISOLATION_NONE);
}
