#include "daemon/session/output.h"

#include "protocol/commands.h"

#include <assert.h>
#include <sys/param.h>

static struct buffer *buffer_after(struct session *session, uint64_t batch)
{
    struct sessions *all = session->all;
    if (batch <= all->released_batch)
        return &session->output;
    assert(batch <= all->released_batch + 2);
    all->awaited_batch = MAX(all->awaited_batch, batch);
    struct held *held = &session->held[batch % 2];
    held->session = session;
    list_join(&all->holders[batch % 2], &held->in_holders);
    return &held->bytes;
}

struct buffer *output_for_reply(struct session *session)
{
    return buffer_after(session, session->all->backend->last_batch(session->all->context));
}

/* A reply that found no memory counts too, or a later one could take its place. */
static bool holds_any(const struct held *held)
{
    return buffer_size(&held->bytes) || held->bytes.failed;
}

bool output_is_held(const struct session *session)
{
    return holds_any(&session->held[0]) || holds_any(&session->held[1]);
}

static size_t backlog_of(const struct session *session)
{
    return buffer_size(&session->output) + buffer_size(&session->held[0].bytes) +
           buffer_size(&session->held[1].bytes);
}

bool output_is_clogged(const struct session *session)
{
    return backlog_of(session) >
           backpressure_reply_backlog_max(&session->all->backpressure, session->gate.is_admitted);
}

void output_count(struct session *session)
{
    backpressure_count(&session->all->backpressure, &session->usage,
                       buffer_size(&session->input) + session->kept_bytes,
                       backlog_of(session) + session->building_bytes, session->all->now_us);
}

void output_added(struct session *session)
{
    output_count(session);
    if (buffer_size(&session->output) || session->output.failed)
        session_notify_soon(session);
}

void output_unclog(struct session *session)
{
    if (session->is_clogged && !output_is_clogged(session)) {
        session->is_clogged = false;
        session_schedule(session);
    }
    if (session->client)
        session->all->backend->resume(session->client);
}

void output_deinit(struct session *session)
{
    for (int parity = 0; parity < 2; parity++) {
        list_remove(&session->held[parity].in_holders);
        buffer_deinit(&session->held[parity].bytes);
    }
    buffer_deinit(&session->output);
    output_count(session);
}

void output_release(struct held *held)
{
    struct session *session = held->session;
    session->all->exchanges++;
    buffer_move(&session->output, &held->bytes);
    buffer_shrink(&held->bytes);
    session_notify_soon(session);
}

void session_complete(struct session *session, const struct result *result)
{
    bool needs_no_sync = result->status == STATUS_OK && command_specs[result->verb].is_long_poll &&
                         !output_is_held(session);
    /* A client that sends an ACK while it is owed a reply does not wait for replies. */
    bool is_awaited = result->verb != VERB_ACK || !output_is_held(session);
    uint64_t awaited_before = session->all->awaited_batch;
    struct buffer *out = needs_no_sync ? &session->output : output_for_reply(session);
    if (!is_awaited)
        session->all->awaited_batch = awaited_before;
    out->failed |= result->source && result->source->failed;
    session->codec->encode_result(out, result);
    session->unanswered--;
    session->building_bytes = 0;
    if (result->verb == VERB_SUB)
        session->jobs_batch = session->all->backend->last_batch(session->all->context);
    /* Within a command, this is left to the end of the session's turn. */
    if (session->unanswered >= 0)
        output_added(session);
}

void session_deliver(struct session *session, const struct job_frame *frame)
{
    session->codec->encode_job(buffer_after(session, session->jobs_batch), frame);
    output_added(session);
}

bool session_takes_job(const struct session *session)
{
    return backpressure_allows_delivery(&session->all->backpressure, backlog_of(session));
}

bool session_needs_results(const struct session *session)
{
    return session->commands && !output_is_clogged(session);
}

bool session_may_buffer(struct session *session, size_t size, struct error *err)
{
    session->building_bytes = size;
    return backpressure_allows_page(&session->all->backpressure, &session->usage, size, err);
}

void session_set_kept_bytes(struct session *session, size_t size)
{
    session->kept_bytes = size;
    output_count(session);
}

struct text session_output(const struct session *session)
{
    /* With a piece missing, the rest would be misread. */
    return session->output.failed ? TEXT("") : buffer_text(&session->output);
}

void session_sent(struct session *session, size_t size)
{
    buffer_take(&session->output, size);
    buffer_shrink(&session->output);
    session->usage.moved_at = session->all->now_us;
    output_count(session);
    output_unclog(session);
}
