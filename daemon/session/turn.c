#include "daemon/session/turn.h"

#include "daemon/session/output.h"

#include <stdlib.h>

enum {
    STEPS_PER_COMMAND = 2,
    /* A command takes over 600 bytes, and every session that waits keeps its own. */
    MANY_SESSIONS = 1000,
    COMMANDS_MAX_OF_MANY = 8,
};

static void free_commands(struct session *session)
{
    if (session->commands)
        buffer_deinit(&session->commands->reply);
    free(session->commands);
    session->commands = NULL;
}

static enum departure departure_of(const struct session *session)
{
    if (session->all->phase == SESSIONS_RUNNING || session->departure >= DEPARTURE_CLEAN)
        return session->departure;
    return session->all->phase == SESSIONS_CUT_OFF && !session->input_ended ? DEPARTURE_STOPPED
                                                                            : DEPARTURE_CLEAN;
}

void turn_finish(struct session *session)
{
    struct sessions *all = session->all;
    if (!session->client)
        return;
    all->backend->close(session->client, departure_of(session));
    session->client = NULL;
    session->kept_bytes = session->building_bytes = 0;
    all->unfinished_count--;
    list_remove(&session->turn);
    free_commands(session);
    buffer_deinit(&session->input);
    output_count(session);
    session_notify_soon(session);
}

void turn_decode(struct session *session)
{
    struct sessions *all = session->all;
    struct command_buffer *commands = session->commands;
    if (!commands) {
        size_t capacity = all->count > MANY_SESSIONS ? COMMANDS_MAX_OF_MANY : PREPARED_COMMANDS_MAX;
        commands = session->commands =
            memory_resize(all->memory, NULL, sizeof *commands + capacity * sizeof *commands->items);
        *commands = (struct command_buffer){.capacity = capacity};
    }
    commands->count = commands->next = 0;
    commands->then = session->input.failed ? READ_CLOSE : READ_REQUEST;
    session->reader.payload_bytes_max =
        gate_payload_bytes_max(&session->gate, all->payload_bytes_max);

    const struct codec *codec = session->codec;
    /* An AUTH changes how much payload the next command may have. */
    size_t count_max = session->gate.is_admitted ? commands->capacity : 1;
    while (commands->then == READ_REQUEST && commands->count < count_max) {
        struct request *request = &commands->items[commands->count].request;
        commands->then = codec->pull
                             ? codec->pull(session->owner, request, &commands->reply)
                             : codec->decode(&session->reader, &session->input,
                                             session->input_ended, request, &commands->reply);
        commands->count += commands->then == READ_REQUEST;
    }
    if (all->backend->prepare)
        all->backend->prepare(session->client, commands->items, commands->count);
}

static enum step answer_error(struct session *session, enum verb verb, const struct error *err)
{
    if (session->unanswered)
        return STEP_WAIT;
    struct result result = result_of_error(err);
    result.verb = verb;
    session->codec->encode_result(output_for_reply(session), &result);
    return STEP_DONE;
}

/* Those of ROUTE_SESSION. The gate has done AUTH's work. */
static enum step run_own_command(struct session *session, const struct request *request)
{
    struct buffer help = {0};
    struct error err;
    struct result result = {.verb = request->verb};
    if (request->verb == VERB_HELP) {
        budget_spend(session->all->budget, SLICE_STEPS / 2);
        if (help_add_topic(&help, request->words, &err))
            result = (struct result){VERB_HELP, .data = buffer_text(&help), .source = &help};
        else
            result = result_of_error(&err);
    }
    if (request->verb == VERB_QUIT) {
        session->departure = DEPARTURE_CLEAN;
        session->reads_no_more = true;
    }
    session_complete(session, &result);
    buffer_deinit(&help);
    return STEP_DONE;
}

static enum step run_command(struct session *session, struct command *command)
{
    struct request *request = &command->request;
    bool is_own = command_specs[request->verb].route == ROUTE_SESSION;
    if (is_own && session->unanswered)
        return STEP_WAIT;
    if (!session->has_begun) {
        struct error err;
        if (!gate_check(&session->gate, request, &err))
            return answer_error(session, request->verb, &err);
        if (session->all->observer)
            session->all->observer->began(session, request);
    }
    enum step step = is_own ? run_own_command(session, request)
                            : session->all->backend->execute(session->client, command);
    session->has_begun = step != STEP_DONE;
    session->unanswered += step == STEP_DONE;
    return step;
}

/* It has decoded all that it can, and keeps the start of a command. */
static enum step await_input(struct session *session)
{
    const struct sessions *all = session->all;
    struct error err;
    if (all->phase == SESSIONS_CUT_OFF ||
        (all->phase == SESSIONS_STOPPING && !all->backend->jobs_held(session->client))) {
        session->reads_no_more = true;
    } else if (!backpressure_allows_input(&all->backpressure, buffer_size(&session->input), &err)) {
        if (answer_error(session, VERB_PUT, &err) == STEP_WAIT)
            return STEP_WAIT;
        session->reads_no_more = true;
    } else {
        buffer_shrink(&session->input);
    }
    return STEP_DONE;
}

/* Deal with what the codec found after the last command. */
static enum step end_commands(struct session *session, bool *is_idle)
{
    const struct command_buffer *commands = session->commands;
    enum read_result then = commands->reply.failed ? READ_CLOSE : commands->then;
    if (buffer_size(&commands->reply) && !commands->reply.failed) {
        if (session->unanswered)
            return STEP_WAIT;
        buffer_add(output_for_reply(session), buffer_text(&commands->reply));
    }
    free_commands(session);
    session->reads_no_more = then == READ_CLOSE;
    enum step step = then == READ_MORE ? await_input(session) : STEP_DONE;
    *is_idle = then == READ_MORE && !session->reads_no_more;
    return step;
}

static enum step advance(struct session *session, bool *is_idle)
{
    struct command_buffer *commands = session->commands;
    if (session->is_aborted || session->reads_no_more) {
        if (session->unanswered && !session->is_aborted)
            return STEP_WAIT;
        turn_finish(session);
        return STEP_DONE;
    }
    if (!budget_is_left(session->all->budget))
        return STEP_AGAIN;
    budget_spend(session->all->budget, STEPS_PER_COMMAND);
    if (!session->has_begun && output_is_clogged(session)) {
        *is_idle = session->is_clogged = true;
        return STEP_DONE;
    }
    if (!commands || (commands->next == commands->count && commands->then == READ_REQUEST)) {
        turn_decode(session);
        commands = session->commands;
    }
    if (commands->next == commands->count)
        return end_commands(session, is_idle);
    enum step step = run_command(session, &commands->items[commands->next]);
    commands->next += step == STEP_DONE;
    return step;
}

void turn_run(struct session *session)
{
    enum step step = STEP_DONE;
    for (bool is_idle = false; step == STEP_DONE && session->client && !is_idle;)
        step = advance(session, &is_idle);
    if (step == STEP_AGAIN)
        session_schedule(session);
    if (step == STEP_WAIT && session->unanswered)
        session->all->backend->interrupt(session->client);
    session->is_waiting = step == STEP_WAIT;
    output_added(session);
    if (step == STEP_DONE)
        session_notify_soon(session);
}
