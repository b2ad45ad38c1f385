#include "daemon/engine/audience.h"
#include "daemon/engine/changes.h"
#include "daemon/engine/commands.h"
#include "daemon/engine/crowd.h"
#include "daemon/engine/page.h"
#include "daemon/engine/tags.h"

#include <stdlib.h>

enum { BRIEF_INPUT_BYTES_MAX = 1024, SLICES_IN_A_ROW_MAX = 6 };

static enum step run_ping(struct session *session, const struct request *request)
{
    (void)request;
    return answer(session, TEXT("OK\r\n"));
}

static enum step run_cluster(struct session *session, const struct request *request)
{
    (void)request;
    return answer(session, TEXT("OK {\"nodes\":[],\"shards\":[]}\r\n"));
}

static enum step run_help(struct session *session, const struct request *request)
{
    reply_help(reply_buffer(session), request->words);
    session->engine->steps_left -= SLICE_STEPS / 2;
    return STEP_DONE;
}

static void finish(struct session *session)
{
    if (session->is_finished)
        return;
    struct engine *engine = session->engine;
    session->is_finished = true;
    engine->sessions_at_work--;
    list_remove(&session->turn);
    sweep_unwatch(&session->watcher);
    tags_abandon(session);
    audiences_leave(session);
    list_join(&engine->attention, &session->in_attention);
}

static enum step run_quit(struct session *session, const struct request *request)
{
    session->departure = DEPARTURE_CLEAN;
    finish(session);
    return run_ping(session, request);
}

static command_handler *const handlers[VERB_COUNT] = {
    [VERB_PUT] = run_put,         [VERB_CANCEL] = run_cancel,   [VERB_MOVE] = run_move,
    [VERB_GET] = run_get,         [VERB_LIST] = run_list,       [VERB_QUEUES] = run_queues,
    [VERB_STATS] = run_stats,     [VERB_SUB] = run_sub,         [VERB_UNSUB] = run_unsub,
    [VERB_ACK] = run_ack,         [VERB_NACK] = run_nack,       [VERB_TOUCH] = run_touch,
    [VERB_RELEASE] = run_release, [VERB_QUEUE] = run_queue,     [VERB_PAUSE] = run_pause,
    [VERB_RESUME] = run_pause,    [VERB_REVIVE] = run_revive,   [VERB_PURGE] = run_purge,
    [VERB_DUMP] = run_list,       [VERB_RESTORE] = run_put,     [VERB_PING] = run_ping,
    [VERB_HELP] = run_help,       [VERB_QUIT] = run_quit,       [VERB_TIMELINE] = run_timeline,
    [VERB_AUTH] = run_ping,       [VERB_CLUSTER] = run_cluster,
};

struct session *session_create(struct engine *engine, void *owner, struct gate gate)
{
    struct session *session = memory_zeroed(&engine->store.memory, sizeof *session);
    session->engine = engine;
    session->owner = owner;
    session->gate = gate;
    session->subscriptions.seed = engine->setup.seed;
    list_append(&engine->sessions, &session->in_engine);
    engine->session_count++;
    engine->sessions_at_work++;
    return session;
}

void session_drop(struct session *session)
{
    finish(session);
    list_join(&session->engine->attention, &session->in_attention);
    page_destroy(session->page);
    session->page = NULL;
    buffer_deinit(&session->input);
    output_deinit(session);
}

void session_destroy(struct session *session)
{
    session_drop(session);
    session->engine->session_count--;
    list_remove(&session->in_engine);
    list_remove(&session->in_attention);
    free(session->timeline);
    agenda_destroy(session->agenda);
    names_deinit(&session->subscriptions);
    free(session->leases_by_tag);
    free(session);
}

enum session_phase session_phase(const struct session *session)
{
    if (session->output.failed || (session->is_finished && !output_is_held(session)))
        return SESSION_FINISHED;
    if (session->is_finished || session->is_waiting || session->is_clogged)
        return SESSION_BLOCKED;
    return list_is_linked(&session->turn) ? SESSION_BUSY : SESSION_READING;
}

bool session_is_admitted(const struct session *session)
{
    return session->gate.is_admitted;
}

void session_refresh(struct session *session)
{
    if (gate_refresh(&session->gate))
        return;
    session->departure = DEPARTURE_CLEAN;
    finish(session);
}

void session_wake(struct session *session)
{
    if (!session->is_finished)
        list_join(&session->engine->runnable_sessions, &session->turn);
}

void session_receive(struct session *session, struct text bytes, bool ended, struct reading reading)
{
    buffer_add(&session->input, bytes);
    engine_set_time(session->engine, reading);
    crowd_count(session);
    session->usage.moved_at = session->read_at = steady_now(session->engine);
    session->read_doubt_us = reading.doubt_us;
    session->input_ended = ended;
    session->engine->receipts++;
    session->engine->is_in_a_hurry |= buffer_size(&session->input) <= BRIEF_INPUT_BYTES_MAX;
    session_wake(session);
}

void session_unclog(struct session *session)
{
    if (session->is_clogged && !crowd_holds_back_commands(session)) {
        session->is_clogged = false;
        session_wake(session);
    }
    audiences_unclog(session);
}

enum step wait_on_disk(struct session *session)
{
    wait_for_disk(session->engine, &session->engine->on_disk.sessions, &session->turn);
    return STEP_WAIT;
}

enum step wait_on_queue(struct session *session, struct queue *queue)
{
    enum step step = STEP_WAIT;
    if (!sweep_is_out_of_space(queue)) {
        list_append(&queue->waiting_sessions, &session->turn);
    } else if (session->is_sweeping) {
        /* An error would say that nothing has changed. */
        finish(session);
    } else {
        has_room(session, JOURNAL_NO, &step);
    }
    return step;
}

bool has_room(struct session *session, enum journal_answer answer, enum step *step)
{
    if (answer == JOURNAL_LATER) {
        *step = wait_on_disk(session);
    } else if (answer == JOURNAL_NO) {
        struct refusal refusal;
        journal_refuse_full(session->engine->journal, &refusal);
        *step = answer_refusal(session, &refusal);
    }
    return answer == JOURNAL_YES;
}

bool find_room(struct session *session, size_t size, enum journal_use use, enum step *step)
{
    return has_room(session, journal_reserve(session->engine->journal, size, use), step);
}

/* Whether the command looks at a whole queue, or could change what a sweep does to it. */
static bool waits_for_sweep(const struct request *request)
{
    enum verb verb = request->verb;
    return !request->id.size && verb != VERB_SUB && verb != VERB_UNSUB && verb != VERB_PAUSE &&
           verb != VERB_RESUME && (verb != VERB_QUEUE || request->given);
}

static enum step run_request(struct session *session)
{
    const struct request *request = &session_item(session)->request;
    struct queue *queue = request->queue.size && !request->queue_is_prefix
                              ? store_find_queue(&session->engine->store, request->queue)
                              : NULL;
    if (queue && queue->sweep) {
        if (waits_for_sweep(request))
            return wait_on_queue(session, queue);
        job_handle job =
            request->id.size ? find_job(session->engine, session_item(session)->digest) : 0;
        enum step step = STEP_DONE;
        if (job && !has_room(session, sweep_job(session->engine, job, request->id), &step))
            return step;
    }
    return handlers[request->verb](session, request);
}

/* It has read all that it can, and keeps the start of a command. */
static void await_input(struct session *session)
{
    struct engine *engine = session->engine;
    struct refusal refusal;
    if (engine->phase > ENGINE_STOPPING ||
        (engine->phase == ENGINE_STOPPING && !session->lease_count)) {
        finish(session);
    } else if (!backpressure_allows_input(&engine->backpressure, buffer_size(&session->input),
                                          &refusal)) {
        answer_refusal(session, &refusal);
        finish(session);
    } else {
        buffer_shrink(&session->input);
    }
}

/* Come to the next command, or deal with what stands before it. False when the input holds no more.
 */
static bool advance(struct session *session)
{
    struct agenda *agenda = session->agenda;
    if (!agenda || (agenda->next == agenda->count && agenda->then == READ_REQUEST)) {
        agenda_fill(session);
        agenda = session->agenda;
    }
    if (agenda->next < agenda->count) {
        struct refusal refusal;
        session->has_request =
            gate_check(&session->gate, &session_item(session)->request, &refusal);
        if (!session->has_request) {
            answer_refusal(session, &refusal);
            agenda->next++;
        }
        return true;
    }

    enum read_result result = agenda->reply.failed ? READ_CLOSE : agenda->then;
    if (buffer_size(&agenda->reply) && !agenda->reply.failed)
        answer(session, buffer_text(&agenda->reply));
    agenda_destroy(agenda);
    session->agenda = NULL;
    if (result == READ_CLOSE)
        finish(session);
    else if (result == READ_MORE)
        await_input(session);
    return result == READ_HANDLED;
}

static void serve(struct session *session)
{
    struct engine *engine = session->engine;
    enum step step = STEP_DONE;
    while (step == STEP_DONE && !session->is_finished) {
        if (engine->steps_left-- <= 0) {
            step = STEP_AGAIN;
        } else if (session->has_request) {
            step = run_request(session);
            session->has_request = step != STEP_DONE;
            session->agenda->next += step == STEP_DONE;
        } else if (crowd_holds_back_commands(session)) {
            session->is_clogged = true;
            break;
        } else if (!advance(session)) {
            break;
        }
    }
    if (step == STEP_AGAIN)
        session_wake(session);
    session->is_waiting = step == STEP_WAIT;
    if (session->is_finished)
        buffer_deinit(&session->input);

    output_added(session);
    if (step == STEP_DONE)
        list_join(&engine->attention, &session->in_attention);
}

/* Many connections with one command each can overlap their waits for memory, as a pipeline does. */
static void read_ahead(struct engine *engine)
{
    size_t commands = 0;
    LIST_EACH (node, &engine->runnable_sessions) {
        struct session *session = OWNER(node, struct session, turn);
        if (session->agenda || commands >= AGENDA_ITEMS_MAX)
            return;
        agenda_fill(session);
        commands += session->agenda->count + !session->agenda->count;
    }
}

/* Those with few commands run at once. The others line up as pipelines. */
static void run_short_ones(struct engine *engine)
{
    while (engine->steps_left > 0 && !list_is_empty(&engine->runnable_sessions)) {
        read_ahead(engine);
        struct session *session = OWNER(list_pop(&engine->runnable_sessions), struct session, turn);
        session->is_pipeline = session->agenda->count == session->agenda->capacity;
        if (!session->is_pipeline) {
            serve(session);
        } else {
            engine->steps_left -= (int)session->agenda->count / 2;
            list_append(&engine->pipelines, &session->turn);
        }
    }
}

/* Commands that run together share a sync, and so their replies share a packet. */
static void run_pipelines(struct engine *engine)
{
    for (struct list *node; engine->steps_left > 0 && (node = list_pop(&engine->pipelines));) {
        struct session *session = OWNER(node, struct session, turn);
        serve(session);
        bool has_more = session_phase(session) == SESSION_BUSY;
        if (has_more && ++session->slices_in_a_row < SLICES_IN_A_ROW_MAX) {
            list_prepend(&engine->pipelines, node);
            continue;
        }
        session->slices_in_a_row = 0;
        if (has_more)
            list_append(&engine->pipelines, node);
    }
}

void sessions_run(struct engine *engine)
{
    /* Reading a command and running it are a step each. */
    int steps = engine->steps_left *= 2;
    run_short_ones(engine);
    engine->steps_left = steps;
    run_pipelines(engine);
}
