/* A session's output, and the rule that nothing goes out before what it shows is on disk. */

#include "daemon/engine/crowd.h"

static struct buffer *buffer_after(struct session *session, uint64_t batch)
{
    struct engine *engine = session->engine;
    if (batch <= engine->released_batch)
        return &session->output;
    struct held *held = &session->held[batch % 2];
    held->session = session;
    list_join(&engine->holders[batch % 2], &held->in_holders);
    return &held->bytes;
}

struct buffer *reply_buffer(struct session *session)
{
    return buffer_after(session, journal_last_batch(session->engine->journal));
}

struct buffer *frame_buffer(struct session *session)
{
    return buffer_after(session, session->subscribed_batch);
}

size_t output_backlog(const struct session *session)
{
    return buffer_size(&session->output) + buffer_size(&session->held[0].bytes) +
           buffer_size(&session->held[1].bytes);
}

void output_added(struct session *session)
{
    crowd_count(session);
    if (buffer_size(&session->output) || session->output.failed)
        list_join(&session->engine->attention, &session->in_attention);
}

bool output_is_held(const struct session *session)
{
    return buffer_size(&session->held[0].bytes) || buffer_size(&session->held[1].bytes);
}

void output_deinit(struct session *session)
{
    for (int parity = 0; parity < 2; parity++) {
        list_remove(&session->held[parity].in_holders);
        buffer_deinit(&session->held[parity].bytes);
    }
    buffer_deinit(&session->output);
    crowd_count(session);
}

static bool others_have_work(const struct session *session)
{
    LIST_EACH (node, &session->engine->pipelines)
        if (node != &session->turn)
            return true;
    return false;
}

/* A batch mostly ends in the middle of a pipeline. Answered in two pieces, it would come back in
 * two, and so on, at a system call each. While others keep the engine busy, the first piece waits
 * for the second, which is one sync at most. A subscriber's cannot: deliveries would overtake its
 * SUB's OK. */
static bool waits_for_rest(const struct session *session, const struct held *rest)
{
    return session->is_pipeline && buffer_size(&rest->bytes) && !session->replies_were_put_off &&
           !session->subscriptions.count && others_have_work(session);
}

static void release(struct held *held)
{
    struct session *session = held->session;
    struct held *rest = &session->held[held == &session->held[0]];
    session->replies_were_put_off = waits_for_rest(session, rest);
    if (session->replies_were_put_off) {
        buffer_move(&held->bytes, &rest->bytes);
        buffer_move(&rest->bytes, &held->bytes);
        return;
    }
    buffer_move(&session->output, &held->bytes);
    buffer_shrink(&held->bytes);
    list_join(&session->engine->attention, &session->in_attention);
}

void outputs_release(struct engine *engine)
{
    while (engine->released_batch < journal_durable_batch(engine->journal)) {
        struct list *holders = &engine->holders[++engine->released_batch % 2];
        for (struct list *node; (node = list_pop(holders));)
            release(OWNER(node, struct held, in_holders));
    }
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
    session->usage.moved_at = steady_now(session->engine);
    crowd_count(session);
    session_unclog(session);
}

void *engine_next_attention(struct engine *engine)
{
    struct list *node = list_pop(&engine->attention);
    return node ? OWNER(node, struct session, in_attention)->owner : NULL;
}

enum step answer(struct session *session, struct text line)
{
    buffer_add(reply_buffer(session), line);
    return STEP_DONE;
}

enum step answer_refusal(struct session *session, const struct refusal *refusal)
{
    reply_error(reply_buffer(session), refusal);
    return STEP_DONE;
}

enum step answer_count(struct session *session, int64_t count)
{
    buffer_printf(reply_buffer(session), "OK %lld\r\n", (long long)count);
    return STEP_DONE;
}

enum step answer_job(struct session *session, struct text word, struct text id, struct instant due,
                     struct text rest)
{
    struct buffer *out = reply_buffer(session);
    char *to = buffer_reserve(out, word.size + id.size + 1 + NUMBER_BYTES_MAX + rest.size);
    if (to) {
        to = text_put(text_put(text_put(to, word), id), TEXT(" "));
        buffer_fill_to(out, text_put(number_put(to, as_wall_ms(session->engine, due)), rest));
    }
    return STEP_DONE;
}
