#include "daemon/session/output.h"
#include "daemon/session/turn.h"

#include <stdlib.h>

enum { BRIEF_INPUT_BYTES_MAX = 1024 };

struct session *session_create(struct sessions *sessions, struct session_owner *owner,
                               const struct codec *codec, struct gate gate)
{
    struct session *session = memory_resize(sessions->memory, NULL, sizeof *session);
    *session = (struct session){.all = sessions, .owner = owner, .codec = codec, .gate = gate};
    session->client = sessions->backend->open(sessions->context, session);
    list_append(&sessions->all, &session->in_all);
    sessions->count++;
    sessions->unfinished_count++;
    return session;
}

void session_destroy(struct session *session)
{
    turn_finish(session);
    output_deinit(session);
    session->all->count--;
    list_remove(&session->in_all);
    list_remove(&session->in_to_notify);
    free(session);
}

enum session_phase session_phase(const struct session *session)
{
    if (session->output.failed || (!session->client && !output_is_held(session)))
        return SESSION_FINISHED;
    if (!session->client || session->is_waiting || session->is_clogged)
        return SESSION_BLOCKED;
    return list_is_linked(&session->turn) ? SESSION_BUSY : SESSION_READING;
}

bool session_is_behind(const struct session *session)
{
    return session_phase(session) == SESSION_BUSY;
}

size_t session_count_all(const struct session *session)
{
    return session->all->count;
}

bool session_is_admitted(const struct session *session)
{
    return session->gate.is_admitted;
}

void session_receive(struct session *session, struct text bytes, bool ended, struct reading reading)
{
    struct sessions *all = session->all;
    buffer_add(&session->input, bytes);
    if (all->backend->note_input)
        all->backend->note_input(session->client, reading);
    session->usage.moved_at = all->now_us = reading.uptime_us;
    output_count(session);
    session->input_ended = ended;
    all->exchanges++;
    all->has_brief_input |= buffer_size(&session->input) <= BRIEF_INPUT_BYTES_MAX;
    session_schedule(session);
}

void session_wake(struct session *session)
{
    if (session->is_waiting || session->all->phase != SESSIONS_RUNNING)
        session_schedule(session);
}

void session_abort(struct session *session)
{
    session->is_aborted = true;
    session_schedule(session);
}

void session_stop_reading(struct session *session)
{
    session->reads_no_more = true;
    session_schedule(session);
}

void session_set_departure(struct session *session, enum departure departure)
{
    session->departure = departure;
}

struct session_owner *session_owner_of(const struct session *session)
{
    return session->owner;
}

void *session_client(const struct session *session)
{
    return session->client;
}
