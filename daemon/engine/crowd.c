#include "daemon/engine/crowd.h"

#include "daemon/engine/limits.h"
#include "daemon/engine/page.h"

enum {
    /* A client may send many commands before it reads a reply. */
    REPLY_BACKLOG_BYTES_MAX = 32 * 1024 * 1024,
    DELIVERY_BACKLOG_BYTES_MAX = 256 * 1024,
    /* What a connection may hold however much the others do. */
    SMALL_OUTPUT_BYTES = 4 * 1024,
    SMALL_INPUT_BYTES = 2 * LINE_BYTES_MAX,
    STALLED_US = 2000 * 1000,
    LOOK_US = 100 * 1000,
};

static bool input_is_over(const struct engine *engine)
{
    return engine->input_bytes > limits_buffered_bytes(engine);
}

static bool output_is_over(const struct engine *engine, size_t times)
{
    return engine->output_bytes > times * limits_buffered_bytes(engine);
}

static bool is_hoarding(const struct session *session)
{
    const struct engine *engine = session->engine;
    return steady_now(engine) - session->moved_at > STALLED_US &&
           ((output_is_over(engine, 1) && buffer_size(&session->output) > SMALL_OUTPUT_BYTES) ||
            (engine->input_was_over && session_phase(session) == SESSION_READING &&
             buffer_size(&session->input) > SMALL_INPUT_BYTES));
}

static void look_over(void *context, struct timer *timer)
{
    struct engine *engine = context;
    if (input_is_over(engine) || output_is_over(engine, 1))
        set_timer(engine, timer, steady_now(engine) + LOOK_US);
    LIST_EACH (node, &engine->sessions) {
        struct session *session = OWNER(node, struct session, in_engine);
        if (is_hoarding(session)) {
            engine->setup.log(LOG_LEVEL_WARNING,
                              "closing a stalled connection that holds %zu bytes",
                              session->counted_input + session->counted_output);
            session_drop(session);
        } else {
            session_unclog(session);
        }
    }
    engine->input_was_over = input_is_over(engine);
}

void crowd_count(struct session *session)
{
    struct engine *engine = session->engine;
    engine->input_bytes -= session->counted_input;
    engine->output_bytes -= session->counted_output;
    if (!session->counted_input && !session->counted_output)
        session->moved_at = steady_now(engine);
    session->counted_input = buffer_size(&session->input);
    session->counted_output =
        output_backlog(session) + (session->page ? page_size(session->page) : 0);
    engine->input_bytes += session->counted_input;
    engine->output_bytes += session->counted_output;
    engine->input_was_over |= input_is_over(engine);

    if ((input_is_over(engine) || output_is_over(engine, 1)) &&
        !timer_is_set(&engine->crowd_timer)) {
        engine->crowd_timer.fire = look_over;
        set_timer(engine, &engine->crowd_timer, steady_now(engine) + LOOK_US);
    }
}

bool crowd_holds_back_commands(const struct session *session)
{
    size_t backlog = output_backlog(session);
    return backlog > SMALL_OUTPUT_BYTES &&
           (backlog > REPLY_BACKLOG_BYTES_MAX || !session->gate.is_admitted ||
            output_is_over(session->engine, 1));
}

bool crowd_holds_back_deliveries(const struct session *session)
{
    if (!output_is_over(session->engine, 1))
        return output_backlog(session) > DELIVERY_BACKLOG_BYTES_MAX;
    return output_backlog(session) || output_is_over(session->engine, 3);
}

bool crowd_refuses_input(const struct session *session)
{
    return buffer_size(&session->input) > SMALL_INPUT_BYTES && input_is_over(session->engine);
}

bool crowd_refuses_page(const struct session *session, size_t size)
{
    /* One page alone is never refused, and pages leave room for deliveries. */
    const struct engine *engine = session->engine;
    return size > SMALL_OUTPUT_BYTES &&
           engine->output_bytes - session->counted_output > limits_buffered_bytes(engine);
}
