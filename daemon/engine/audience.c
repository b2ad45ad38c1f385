#include "daemon/engine/audience.h"

#include "daemon/engine/commands.h"
#include "daemon/engine/crowd.h"
#include "daemon/engine/limits.h"
#include "daemon/engine/tags.h"
#include "daemon/engine/upkeep.h"

#include <stdlib.h>

enum {
    RUN_JOBS_MAX = 32,
    /* A suspect waits this long for a connection to finish its other jobs. */
    ISOLATION_WAIT_US = 10 * 1000 * 1000,
    SUBSCRIPTIONS_SURE = 16,
    SUBSCRIPTIONS_MAX = 10000, /* of one connection */
    PREFIXES_MAX = 1024,       /* a lane is held against each when it is offered */
};

struct audience {
    struct outlet outlet;
    struct list open; /* subscriptions that can take a job */
    uint32_t subscribers;
    struct queue *queue; /* NULL for a prefix, which has the rest instead */
    struct name prefix;
    struct list in_prefixes;
    /* A new prefix goes through the queues that were there before it. */
    bool is_discovering;
    size_t discovered_size;
    char discovered[QUEUE_NAME_BYTES_MAX];
};

static struct audience *matching(struct list *node, const struct queue *queue)
{
    struct audience *audience = OWNER(node, struct audience, in_prefixes);
    return text_starts_with(queue->name.text, audience->prefix.text) ? audience : NULL;
}

void audiences_offer(struct engine *engine, struct lane *lane)
{
    if (lane->queue->audience)
        outlet_offer(engine, &lane->queue->audience->outlet, lane);
    LIST_EACH (node, &engine->prefix_list) {
        struct audience *audience = matching(node, lane->queue);
        if (audience)
            outlet_offer(engine, &audience->outlet, lane);
    }
}

uint32_t audiences_count(const struct engine *engine, const struct queue *queue)
{
    uint32_t count = queue->audience ? queue->audience->subscribers : 0;
    LIST_EACH (node, &engine->prefix_list) {
        const struct audience *audience = matching(node, queue);
        count += audience ? audience->subscribers : 0;
    }
    return count;
}

static void discover(struct engine *engine, struct audience *audience)
{
    for (int share = SLICE_STEPS / 2; share > 0; share--, engine->steps_left--) {
        struct name *name =
            names_next(&engine->store.queues, audience->prefix.text,
                       (struct text){audience->discovered, audience->discovered_size});
        if (!name) {
            audience->is_discovering = false;
            return;
        }
        text_put(audience->discovered, name->text);
        audience->discovered_size = name->text.size;
        struct lane *lane = OWNER(name, struct queue, name)->main;
        if (lane->offered)
            upkeep_reroute(engine, lane);
    }
    outlet_wake(engine, &audience->outlet);
}

static bool has_slot(const struct subscription *subscription)
{
    return subscription->held < subscription->prefetch &&
           (!subscription->held || limits_allow_lease(subscription->session->engine));
}

static bool is_held_back(const struct session *session)
{
    /* A meter does this by itself, for the whole connection. */
    bool is_isolated = !session->meter && (session->isolation == ISOLATION_AWAITED ||
                                           session->isolation == ISOLATION_ON);
    return is_isolated || crowd_holds_back_deliveries(session);
}

/* Put the subscription last among those that can take a job, if it can. */
static void line_up(struct subscription *subscription)
{
    struct session *session = subscription->session;
    if (!subscription->audience || !has_slot(subscription))
        list_remove(&subscription->in_open);
    else if (is_held_back(session))
        list_append(&session->clogged_subscriptions, &subscription->in_open);
    else
        list_append(&subscription->audience->open, &subscription->in_open);
}

static void reconsider(struct subscription *subscription)
{
    line_up(subscription);
    struct audience *audience = subscription->audience;
    if (audience && !list_is_empty(&audience->outlet.offers))
        outlet_wake(subscription->session->engine, &audience->outlet);
}

static struct text metered_pattern(const struct subscription *subscription)
{
    return !subscription->audience->queue && subscription->ack == ACK_MANUAL
               ? subscription->name.text
               : TEXT("");
}

void session_set_meter(struct session *session, const struct session_meter *meter)
{
    session->meter = meter;
}

void session_resume(struct session *session)
{
    for (struct list *node; (node = list_pop(&session->metered_subscriptions));)
        reconsider(OWNER(node, struct subscription, in_open));
}

static void push(struct subscription *subscription, const struct delivery *delivery)
{
    struct session *session = subscription->session;
    const struct record *body = &delivery->body.record;
    struct job_frame frame = {
        .tag = ++session->last_tag,
        .queue = body->queue,
        .id = body->job.id,
        .due_ms = delivery->due_ms,
        .attempt = delivery->lease->attempt,
        .payload = body->job.payload,
    };
    reply_job(frame_buffer(session), &frame);
    output_added(session);
    if (session->meter)
        session->meter->delivered(session->owner, metered_pattern(subscription), frame.tag);
    if (subscription->ack == ACK_MANUAL) {
        tags_add(subscription, delivery->lease, frame.tag);
        return;
    }
    lease_end_soon(session->engine, delivery->lease, &(struct ending){.kind = ENDING_DONE});
    if (session->meter)
        session->meter->ended(session->owner, frame.tag);
}

/* With enough jobs for everyone, a subscriber gets several in a row, which then share a packet. */
static bool keeps_turn(struct subscription *subscription, const struct queue *queue)
{
    uint32_t run = ++subscription->run;
    if (run < RUN_JOBS_MAX && has_slot(subscription) && !queue->settings.rate.count &&
        queue->tally.jobs[STATE_READY] > (uint64_t)run * subscription->audience->subscribers)
        return true;
    subscription->run = 0;
    return false;
}

static void set_isolation(struct session *session, enum isolation isolation)
{
    struct engine *engine = session->engine;
    bool is_awaited = isolation == ISOLATION_AWAITED;
    if (is_awaited != (session->isolation == ISOLATION_AWAITED)) {
        set_timer(engine, &session->isolation_timer,
                  is_awaited ? steady_now(engine) + ISOLATION_WAIT_US : NEVER);
        if (session->meter)
            session->meter->await_isolation(session->owner, is_awaited);
    }
    session->isolation = isolation;
}

void session_end_isolation(struct session *session)
{
    set_isolation(session, ISOLATION_NONE);
}

static void waive_isolation(void *engine, struct timer *timer)
{
    (void)engine;
    struct session *session = OWNER(timer, struct session, isolation_timer);
    set_isolation(session, ISOLATION_WAIVED);
    audiences_unclog(session);
    session_resume(session);
}

void audiences_note_idle(struct session *session)
{
    if (!session->meter || session->isolation != ISOLATION_AWAITED)
        set_isolation(session, ISOLATION_NONE);
    audiences_unclog(session);
    if (session->engine->phase == ENGINE_STOPPING)
        session_wake(session);
}

/* False when the outlet has nothing more to give now. */
static bool serve(struct engine *engine, struct outlet *outlet, struct subscription *subscription)
{
    struct session *session = subscription->session;
    enum credit credit = session->lease_count ? CREDIT_SHARED : CREDIT_ALONE;
    if (session->meter)
        credit = session->meter->credit(session->owner, metered_pattern(subscription));
    if (credit == CREDIT_NONE) {
        list_append(&session->metered_subscriptions, &subscription->in_open);
        return true;
    }
    struct delivery delivery;
    bool takes_suspects = credit == CREDIT_ALONE || session->isolation == ISOLATION_WAIVED;
    switch (outlet_take(engine, outlet, takes_suspects, &delivery)) {
    case TAKE_NOTHING:
        return false;
    case TAKE_SUSPECT:
        session->isolation_timer.fire = waive_isolation;
        set_isolation(session, ISOLATION_AWAITED);
        list_append(session->meter ? &session->metered_subscriptions
                                   : &session->clogged_subscriptions,
                    &subscription->in_open);
        return true;
    default:
        push(subscription, &delivery);
        if (credit == CREDIT_ALONE && (delivery.is_suspect || session->meter))
            set_isolation(session, session->lease_count ? ISOLATION_ON : ISOLATION_NONE);
        if (!keeps_turn(subscription, delivery.queue))
            line_up(subscription);
        return true;
    }
}

static void run_audience(struct engine *engine, struct outlet *outlet)
{
    struct audience *audience = OWNER(outlet, struct audience, outlet);
    if (!audience->subscribers) {
        if (outlet_drop_offers(engine, outlet))
            free(audience);
        else
            outlet_wake(engine, outlet);
        return;
    }
    if (audience->is_discovering)
        discover(engine, audience);

    for (struct list *node;
         !list_is_empty(&outlet->offers) && (node = list_first(&audience->open));) {
        struct subscription *subscription = OWNER(node, struct subscription, in_open);
        if (is_held_back(subscription->session))
            line_up(subscription);
        else if (!serve(engine, outlet, subscription))
            return;
    }
}

void subscription_free_slot(struct subscription *subscription)
{
    subscription->held--;
    if (!subscription->audience && !subscription->held)
        free(subscription);
    else if (!list_is_linked(&subscription->in_open))
        reconsider(subscription);
}

void audiences_unclog(struct session *session)
{
    for (struct list *node;
         !is_held_back(session) && (node = list_pop(&session->clogged_subscriptions));)
        reconsider(OWNER(node, struct subscription, in_open));
}

static struct audience *create_audience(struct engine *engine)
{
    struct audience *audience = memory_zeroed(&engine->store.memory, sizeof *audience);
    audience->outlet.run = run_audience;
    return audience;
}

static struct audience *need_audience(struct engine *engine, const struct request *request)
{
    if (!request->queue_is_prefix) {
        struct queue *queue = store_need_queue(&engine->store, request->queue);
        if (!queue->audience) {
            queue->audience = create_audience(engine);
            queue->audience->queue = queue;
            upkeep_reroute(engine, queue->main);
        }
        return queue->audience;
    }
    struct name *name = names_find(&engine->prefix_audiences, request->queue);
    if (name)
        return OWNER(name, struct audience, prefix);
    struct audience *audience = create_audience(engine);
    names_add(&engine->prefix_audiences, &engine->store.memory, &audience->prefix, request->queue);
    list_append(&engine->prefix_list, &audience->in_prefixes);
    audience->is_discovering = true;
    outlet_wake(engine, &audience->outlet);
    return audience;
}

static void unsubscribe(struct subscription *subscription)
{
    struct engine *engine = subscription->session->engine;
    struct audience *audience = subscription->audience;
    names_remove(&subscription->session->subscriptions, &subscription->name);
    list_remove(&subscription->in_open);
    subscription->audience = NULL;
    if (!subscription->held)
        free(subscription);

    engine->subscriber_count--;
    if (--audience->subscribers)
        return;
    if (audience->queue) {
        audience->queue->audience = NULL;
        touch_lane(engine, audience->queue->main);
    } else {
        names_remove(&engine->prefix_audiences, &audience->prefix);
        list_remove(&audience->in_prefixes);
    }
    /* It frees itself, once it has dropped its offers. */
    outlet_wake(engine, &audience->outlet);
}

void audiences_leave(struct session *session)
{
    set_isolation(session, ISOLATION_NONE);
    for (struct name *name; (name = names_any(&session->subscriptions));)
        unsubscribe(OWNER(name, struct subscription, name));
}

static struct text pattern_of(const struct request *request, char room[QUEUE_NAME_BYTES_MAX + 1])
{
    *text_put(room, request->queue) = '*';
    return (struct text){room, request->queue.size + request->queue_is_prefix};
}

static bool may_subscribe(const struct session *session, const struct request *request,
                          struct refusal *refusal)
{
    struct engine *engine = session->engine;
    if (session->subscriptions.count >= SUBSCRIPTIONS_MAX)
        return refuse(refusal, ERROR_FULL,
                      "a connection can have %d subscriptions; use a prefix, as in SUB orders*",
                      SUBSCRIPTIONS_MAX);
    /* A full daemon needs subscribers most of all, so a connection's first few always fit. */
    bool is_sure = session->subscriptions.count < SUBSCRIPTIONS_SURE &&
                   (request->queue_is_prefix || store_find_queue(&engine->store, request->queue));
    if (!is_sure && !limits_allow(engine, request->queue, TEXT(""), refusal))
        return false;
    if (!request->queue_is_prefix)
        return true;
    return engine->prefix_audiences.count < PREFIXES_MAX ||
           names_find(&engine->prefix_audiences, request->queue) ||
           refuse(refusal, ERROR_FULL,
                  "%d different prefixes are subscribed to already; name the queue in full",
                  PREFIXES_MAX);
}

enum step run_sub(struct session *session, const struct request *request)
{
    struct engine *engine = session->engine;
    char room[QUEUE_NAME_BYTES_MAX + 1];
    struct text pattern = pattern_of(request, room);
    struct name *name = names_find(&session->subscriptions, pattern);
    struct subscription *subscription = name ? OWNER(name, struct subscription, name) : NULL;
    if (!subscription) {
        struct refusal refusal;
        if (!may_subscribe(session, request, &refusal))
            return answer_refusal(session, &refusal);
        subscription = memory_zeroed(&engine->store.memory, sizeof *subscription);
        subscription->session = session;
        names_add(&session->subscriptions, &engine->store.memory, &subscription->name, pattern);
        subscription->audience = need_audience(engine, request);
        subscription->audience->subscribers++;
        engine->subscriber_count++;
    }
    subscription->prefetch = (uint32_t)request_number(request, OPTION_PREFETCH, PREFETCH_DEFAULT);
    subscription->lease_us = request_number(request, OPTION_LEASE, LEASE_US_DEFAULT);
    subscription->ack = (enum ack_mode)request_number(request, OPTION_ACK, ACK_MANUAL);
    session->subscribed_batch = journal_last_batch(engine->journal);
    reconsider(subscription);
    return answer(session, TEXT("OK\r\n"));
}

enum step run_unsub(struct session *session, const struct request *request)
{
    char room[QUEUE_NAME_BYTES_MAX + 1];
    struct name *name = names_find(&session->subscriptions, pattern_of(request, room));
    if (name)
        unsubscribe(OWNER(name, struct subscription, name));
    return answer(session, TEXT("OK\r\n"));
}
