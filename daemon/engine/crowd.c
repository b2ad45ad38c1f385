#include "daemon/engine/crowd.h"

#include "daemon/engine/page.h"

static void look_over(void *context, struct timer *timer)
{
    struct engine *engine = context;
    /* If the daemon itself stood still, its peers get the time to show that they have not. */
    bool was_stopped = steady_now(engine) - timer->near.time > US_PER_S;
    if (backpressure_is_on(&engine->backpressure))
        set_timer(engine, timer, steady_now(engine) + BACKPRESSURE_CHECK_US);
    LIST_EACH (node, &engine->sessions) {
        struct session *session = OWNER(node, struct session, in_engine);
        if (!was_stopped && backpressure_is_stalled(&engine->backpressure, &session->usage,
                                                    buffer_size(&session->output),
                                                    session_phase(session) == SESSION_READING,
                                                    steady_now(engine))) {
            engine->setup.log(LOG_LEVEL_WARNING,
                              "closing a stalled connection that holds %zu bytes",
                              session->usage.input_bytes + session->usage.output_bytes);
            session_drop(session);
        } else {
            session_unclog(session);
        }
    }
    backpressure_end_check(&engine->backpressure);
}

void crowd_count(struct session *session)
{
    struct engine *engine = session->engine;
    backpressure_count(&engine->backpressure, &session->usage, buffer_size(&session->input),
                       output_backlog(session) + (session->page ? page_size(session->page) : 0),
                       steady_now(engine));
    crowd_watch(engine);
}

void crowd_watch(struct engine *engine)
{
    if (backpressure_is_on(&engine->backpressure) && !timer_is_set(&engine->crowd_timer)) {
        engine->crowd_timer.fire = look_over;
        set_timer(engine, &engine->crowd_timer, steady_now(engine) + BACKPRESSURE_CHECK_US);
    }
}

bool crowd_holds_back_commands(const struct session *session)
{
    return output_backlog(session) > backpressure_reply_backlog_max(&session->engine->backpressure,
                                                                    session->gate.is_admitted);
}

bool crowd_holds_back_deliveries(const struct session *session)
{
    return !backpressure_allows_delivery(&session->engine->backpressure, output_backlog(session));
}

struct backpressure *engine_backpressure(struct engine *engine)
{
    return &engine->backpressure;
}
