#include "daemon/session/instance.h"

static void *open_client(void *engine, struct session *session)
{
    static const struct client_calls calls = {
        session_wake,      session_complete, session_abort,     session_may_buffer,
        session_takes_job, session_deliver,  session_is_behind, session_count_all,
    };
    return engine_connect(engine, session, &calls);
}

static void close_client(void *client, enum departure departure)
{
    client_destroy(client, departure);
}

static void note_input(void *client, struct reading reading)
{
    client_note_input(client, reading);
}

static void prepare(void *client, struct command *commands, size_t count)
{
    client_prepare(client, commands, count);
}

static enum step execute(void *client, struct command *command)
{
    return client_execute(client, command);
}

static void interrupt(void *client)
{
    client_interrupt(client);
}

static void resume(void *client)
{
    client_resume(client);
}

static size_t jobs_held(const void *client)
{
    return client_jobs_held(client);
}

static uint64_t last_batch(const void *engine)
{
    return engine_last_batch(engine);
}

void instance_start(struct instance *instance, struct engine *engine, struct reading reading)
{
    static const struct backend backend = {open_client, close_client, note_input,
                                           prepare,     execute,      interrupt,
                                           resume,      jobs_held,    last_batch};
    engine_start(engine, reading);
    struct engine_resources resources = engine_resources(engine);
    instance->engine = engine;
    instance->sessions = (struct sessions){
        .backend = &backend,
        .context = engine,
        .budget = resources.budget,
        .memory = resources.memory,
        .payload_bytes_max = resources.setup->payload_bytes_max,
        .backpressure.bytes_max = memory_share(resources.setup->memory_bytes_max),
        .log = resources.setup->log,
        .now_us = reading.uptime_us,
        .released_batch = engine_poll(engine),
    };
}

bool instance_run(struct instance *instance, struct reading reading)
{
    engine_set_time(instance->engine, reading);
    sessions_release(&instance->sessions, engine_poll(instance->engine));
    if (!engine_deliver(instance->engine))
        return false;
    sessions_run(&instance->sessions, reading.uptime_us);
    return engine_compact(instance->engine, sessions_have_work(&instance->sessions)) ||
           instance_has_work(instance);
}

bool instance_has_work(struct instance *instance)
{
    return sessions_have_work(&instance->sessions) || engine_has_work(instance->engine);
}

int64_t instance_next_uptime(struct instance *instance)
{
    int64_t of_engine = engine_next_uptime(instance->engine);
    return MIN(of_engine, sessions_next_uptime(&instance->sessions));
}

void instance_stop(struct instance *instance)
{
    engine_stop(instance->engine);
    sessions_stop(&instance->sessions, false);
}

void instance_cut_off(struct instance *instance)
{
    engine_cut_off(instance->engine);
    sessions_stop(&instance->sessions, true);
}

bool instance_is_at_rest(const struct instance *instance)
{
    return !engine_is_delivering(instance->engine) &&
           engine_last_batch(instance->engine) == instance->sessions.released_batch;
}
