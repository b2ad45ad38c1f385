#include "daemon/session/output.h"
#include "daemon/session/turn.h"

#include <sys/param.h>

enum { SLICES_IN_A_ROW_MAX = 6 };

void sessions_release(struct sessions *sessions, uint64_t durable_batch)
{
    while (sessions->released_batch < durable_batch) {
        struct list *holders = &sessions->holders[++sessions->released_batch % 2];
        for (struct list *node; (node = list_pop(holders));)
            output_release(OWNER(node, struct held, in_holders));
    }
}

static void drop(struct session *session)
{
    struct sessions *all = session->all;
    all->log(LOG_LEVEL_WARNING, "closing a stalled connection that holds %zu bytes",
             session->usage.input_bytes + session->usage.output_bytes);
    if (all->observer)
        all->observer->dropped(session);
    turn_finish(session);
    output_deinit(session);
    session_notify_soon(session);
}

static void check_for_stalls(struct sessions *sessions)
{
    /* If the daemon itself stood still, its peers get the time to show that they have not. */
    bool was_stopped = sessions->now_us - sessions->check_at_us > US_PER_S;
    sessions->check_at_us =
        backpressure_is_on(&sessions->backpressure) ? sessions->now_us + BACKPRESSURE_CHECK_US : 0;
    LIST_EACH (node, &sessions->all) {
        struct session *session = OWNER(node, struct session, in_all);
        if (!was_stopped &&
            backpressure_is_stalled(&sessions->backpressure, &session->usage,
                                    buffer_size(&session->output),
                                    session_phase(session) == SESSION_READING, sessions->now_us))
            drop(session);
        else
            output_unclog(session);
    }
    backpressure_end_check(&sessions->backpressure);
}

/* Many connections with one command each can overlap their waits for memory, as a pipeline does. */
static void decode_ahead(struct sessions *sessions)
{
    size_t commands = 0;
    LIST_EACH (node, &sessions->runnable) {
        struct session *session = OWNER(node, struct session, turn);
        if (session->commands || commands >= PREPARED_COMMANDS_MAX)
            return;
        turn_decode(session);
        commands += MAX(session->commands->count, 1);
    }
}

/* Those with few commands run at once. The others line up as pipelines. */
static void run_short_ones(struct sessions *sessions)
{
    while (budget_is_left(sessions->budget) && !list_is_empty(&sessions->runnable)) {
        decode_ahead(sessions);
        struct session *session = OWNER(list_pop(&sessions->runnable), struct session, turn);
        if (session->commands->count < session->commands->capacity) {
            turn_run(session);
        } else {
            budget_spend(sessions->budget, session->commands->count / 2);
            list_append(&sessions->pipelines, &session->turn);
        }
    }
}

/* Commands that run together share a sync, and so their replies share a packet. */
static void run_pipelines(struct sessions *sessions)
{
    for (struct list *node;
         budget_is_left(sessions->budget) && (node = list_pop(&sessions->pipelines));) {
        struct session *session = OWNER(node, struct session, turn);
        turn_run(session);
        bool has_more = session_phase(session) == SESSION_BUSY;
        if (has_more && ++session->slices_in_a_row < SLICES_IN_A_ROW_MAX) {
            list_prepend(&sessions->pipelines, node);
            continue;
        }
        session->slices_in_a_row = 0;
        if (has_more)
            list_append(&sessions->pipelines, node);
    }
}

static void watch_backpressure(struct sessions *sessions)
{
    if (!sessions->check_at_us && backpressure_is_on(&sessions->backpressure))
        sessions->check_at_us = sessions->now_us + BACKPRESSURE_CHECK_US;
}

void sessions_run(struct sessions *sessions, int64_t now_us)
{
    sessions->now_us = now_us;
    watch_backpressure(sessions);
    if (sessions->check_at_us && sessions->check_at_us <= now_us)
        check_for_stalls(sessions);
    sessions->budget->steps = 2 * SLICE_STEPS;
    run_short_ones(sessions);
    sessions->budget->steps = 2 * SLICE_STEPS;
    run_pipelines(sessions);
    watch_backpressure(sessions);
}

void sessions_notify(struct sessions *sessions)
{
    for (struct list *node; (node = list_pop(&sessions->to_notify));) {
        struct session_owner *owner = OWNER(node, struct session, in_to_notify)->owner;
        owner->notify(owner);
    }
}

bool sessions_have_work(const struct sessions *sessions)
{
    return !list_is_empty(&sessions->runnable) || !list_is_empty(&sessions->pipelines);
}

int64_t sessions_next_uptime(const struct sessions *sessions)
{
    if (sessions->check_at_us)
        return sessions->check_at_us;
    return backpressure_is_on(&sessions->backpressure) ? sessions->now_us : NEVER;
}

void sessions_refresh(struct sessions *sessions)
{
    LIST_EACH (node, &sessions->all) {
        struct session *session = OWNER(node, struct session, in_all);
        if (gate_refresh(&session->gate))
            continue;
        session->departure = DEPARTURE_CLEAN;
        turn_finish(session);
    }
}

void sessions_stop(struct sessions *sessions, bool cuts_off)
{
    sessions->phase = MAX(sessions->phase, cuts_off ? SESSIONS_CUT_OFF : SESSIONS_STOPPING);
    LIST_EACH (node, &sessions->all)
        session_schedule(OWNER(node, struct session, in_all));
}
