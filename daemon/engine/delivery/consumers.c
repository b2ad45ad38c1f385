#include "daemon/engine/delivery/consumers.h"

#include "daemon/engine/delivery/tags.h"
#include "daemon/engine/state/limits.h"
#include "daemon/engine/state/receipt.h"
#include "protocol/json.h"

#include <stdlib.h>

enum {
    RUN_JOBS_MAX = 32,
    SUBSCRIPTIONS_SURE = 16,
    SUBSCRIPTIONS_MAX = 10000, /* of one connection */
    PREFIXES_MAX = 1024,       /* a lane is compared with each when it is offered */
};

static struct subscriber_set *matching(struct list *node, const struct queue *queue)
{
    struct subscriber_set *set = OWNER(node, struct subscriber_set, in_prefixes);
    return text_starts_with(queue->name.text, set->prefix.text) ? set : NULL;
}

void consumers_offer(struct consumers *consumers, struct lane *lane)
{
    if (lane->queue->subscribers)
        outlet_offer(&lane->queue->subscribers->outlet, lane);
    LIST_EACH (node, &consumers->prefix_list) {
        struct subscriber_set *set = matching(node, lane->queue);
        if (set)
            outlet_offer(&set->outlet, lane);
    }
}

uint32_t consumers_count(const struct consumers *consumers, const struct queue *queue)
{
    uint32_t count = queue->subscribers ? queue->subscribers->count : 0;
    LIST_EACH (node, &consumers->prefix_list) {
        const struct subscriber_set *set = matching(node, queue);
        count += set ? set->count : 0;
    }
    return count;
}

static void discover(struct state *state, struct subscriber_set *set)
{
    for (int share = SLICE_STEPS / 2; share > 0; share--, budget_spend(&state->budget, 1)) {
        struct name *name = names_next(&state->store.queues, set->prefix.text,
                                       (struct text){set->discovered, set->discovered_size});
        if (!name) {
            set->is_discovering = false;
            return;
        }
        text_put(set->discovered, name->text);
        set->discovered_size = name->text.size;
        struct lane *lane = OWNER(name, struct queue, name)->main;
        if (lane->offered && !lane_destination(lane).size)
            outlet_offer(&set->outlet, lane);
    }
    outlet_wake(&set->outlet);
}

static struct text metered_pattern(const struct subscription *subscription)
{
    return !subscription->set->queue && subscription->ack == ACK_MANUAL ? subscription->name.text
                                                                        : TEXT("");
}

struct text describe_delivery(struct state *state, const struct delivery *delivery,
                              char receipt_room[RECEIPT_BYTES_MAX], struct buffer *out)
{
    const struct job_options *options = delivery->body.record.job.options;
    json_add_text(out, "group", options ? options->group : TEXT(""));
    json_add_headers(out, "headers", options ? options->headers : TEXT(""), true);
    json_add_number(out, "firing", delivery->firing);
    json_add_number(out, "max_attempts", lease_attempts_max(delivery->lease));
    struct text receipt =
        receipt_room ? receipt_issue(state, delivery->lease, receipt_room) : TEXT("");
    json_add_text(out, "receipt", receipt);
    return receipt;
}

static void push(struct subscription *subscription, const struct delivery *delivery)
{
    struct consumer *consumer = subscription->consumer;
    const struct record *body = &delivery->body.record;
    struct buffer meta = {0};
    if (subscription->has_meta) {
        char receipt[RECEIPT_BYTES_MAX];
        buffer_add(&meta, TEXT("{"));
        describe_delivery(consumer->state, delivery,
                          subscription->ack == ACK_MANUAL ? receipt : NULL, &meta);
        buffer_add(&meta, TEXT("}"));
    }
    struct job_frame frame = {
        .tag = ++consumer->last_tag,
        .queue = body->queue,
        .id = body->job.id,
        .due_ms = delivery->due_ms,
        .attempt = delivery->lease->attempt,
        .payload = body->job.payload,
        .meta = meta.failed ? TEXT("") : buffer_text(&meta),
    };
    OBSERVE(consumer->state, delivered, consumer->session, &frame);
    if (meta.failed)
        consumer->calls->abort(consumer->session);
    else
        consumer->calls->deliver(consumer->session, &frame);
    buffer_deinit(&meta);
    if (consumer->meter)
        consumer->meter->delivered(consumer->meter, metered_pattern(subscription), frame.tag);
    if (subscription->ack == ACK_MANUAL) {
        tags_add(subscription, delivery->lease, frame.tag);
        return;
    }
    lease_end_soon(consumer->state, delivery->lease, &(struct ending){.kind = ENDING_DONE});
    if (consumer->meter)
        consumer->meter->ended(consumer->meter, frame.tag);
}

/* With enough jobs for everyone, a subscriber gets several in a row, which then share a packet. */
static bool keeps_turn(struct subscription *subscription, const struct queue *queue)
{
    uint32_t run = ++subscription->run;
    if (run < RUN_JOBS_MAX && subscription_has_slot(subscription) && !queue->settings.rate.count &&
        !queue->settings.concurrency && !queue->group_count &&
        queue->tally.jobs[STATE_READY] > (uint64_t)run * subscription->set->count)
        return true;
    subscription->run = 0;
    return false;
}

/* A TAKE keeps its turn until it is full. A suspect makes a batch by itself. */
static bool serve_taker(struct outlet *outlet, struct subscription *subscription)
{
    struct delivery delivery;
    enum take_result result = outlet_take(outlet, !subscription->held, &delivery);
    if (result == TAKE_NOTHING)
        return false;
    if (result == TAKE_DONE) {
        subscription->held++;
        subscription->take(subscription, &delivery);
    }
    if (delivery.is_suspect)
        subscription->prefetch = subscription->held;
    if (!subscription_has_slot(subscription))
        subscription_line_up(subscription);
    return true;
}

/* False when the outlet has nothing more to give now. */
static bool serve(struct outlet *outlet, struct subscription *subscription)
{
    struct consumer *consumer = subscription->consumer;
    enum credit credit = consumer->lease_count ? CREDIT_SHARED : CREDIT_ALONE;
    if (consumer->meter)
        credit = consumer->meter->credit(consumer->meter, metered_pattern(subscription));
    if (credit == CREDIT_NONE) {
        list_append(&consumer->metered, &subscription->in_open);
        return true;
    }
    struct delivery delivery;
    bool takes_suspects = credit == CREDIT_ALONE || consumer->isolation == ISOLATION_WAIVED;
    switch (outlet_take(outlet, takes_suspects, &delivery)) {
    case TAKE_NOTHING:
        return false;
    case TAKE_SUSPECT:
        consumer_set_isolation(consumer, ISOLATION_AWAITED);
        list_append(consumer->meter ? &consumer->metered : &consumer->blocked,
                    &subscription->in_open);
        return true;
    default:
        push(subscription, &delivery);
        if (credit == CREDIT_ALONE && (delivery.is_suspect || consumer->meter))
            consumer_set_isolation(consumer, consumer->lease_count ? ISOLATION_ON : ISOLATION_NONE);
        if (!keeps_turn(subscription, delivery.queue))
            subscription_line_up(subscription);
        return true;
    }
}

static void run_set(struct outlet *outlet)
{
    struct subscriber_set *set = OWNER(outlet, struct subscriber_set, outlet);
    if (!set->count) {
        if (outlet_drop_offers(outlet))
            free(set);
        else
            outlet_wake(outlet);
        return;
    }
    if (set->is_discovering)
        discover(outlet->all->state, set);

    /* Not before it knows which queue has the highest priority. */
    if (set->is_discovering)
        return;
    for (struct list *node; !list_is_empty(&outlet->offers) && (node = list_first(&set->open));) {
        struct subscription *subscription = OWNER(node, struct subscription, in_open);
        if (consumer_is_blocked(subscription->consumer))
            subscription_line_up(subscription);
        else if (!(subscription->take ? serve_taker : serve)(outlet, subscription))
            return;
    }
}

static struct subscriber_set *create_set(struct consumers *consumers)
{
    struct subscriber_set *set = memory_zeroed(&consumers->state->store.memory, sizeof *set);
    set->outlet = (struct outlet){.all = consumers->outlets, .run = run_set};
    return set;
}

static struct subscriber_set *need_set(struct consumers *consumers, const struct request *request)
{
    struct state *state = consumers->state;
    if (!request->queue_is_prefix) {
        struct queue *queue = store_need_queue(&state->store, request->queue);
        if (!queue->subscribers) {
            queue->subscribers = create_set(consumers);
            queue->subscribers->queue = queue;
            lane_reroute(state, queue->main);
        }
        return queue->subscribers;
    }
    struct name *name = names_find(&consumers->prefixes, request->queue);
    if (name)
        return OWNER(name, struct subscriber_set, prefix);
    struct subscriber_set *set = create_set(consumers);
    names_add(&consumers->prefixes, &state->store.memory, &set->prefix, request->queue);
    list_append(&consumers->prefix_list, &set->in_prefixes);
    set->is_discovering = true;
    outlet_wake(&set->outlet);
    return set;
}

void consumers_join(struct consumers *consumers, struct subscription *subscription,
                    const struct request *request)
{
    subscription->set = need_set(consumers, request);
    subscription->set->count++;
    consumers->state->subscription_count++;
}

void consumers_leave(struct consumers *consumers, struct subscription *subscription)
{
    struct subscriber_set *set = subscription->set;
    list_remove(&subscription->in_open);
    subscription->set = NULL;
    consumers->state->subscription_count--;
    if (--set->count)
        return;
    if (set->queue) {
        set->queue->subscribers = NULL;
        touch_lane(consumers->state, set->queue->main);
    } else {
        names_remove(&consumers->prefixes, &set->prefix);
        list_remove(&set->in_prefixes);
    }
    /* It frees itself, once it has dropped its offers. */
    outlet_wake(&set->outlet);
}

static void unsubscribe(struct consumers *consumers, struct subscription *subscription)
{
    names_remove(&subscription->consumer->subscriptions, &subscription->name);
    consumers_leave(consumers, subscription);
    if (!subscription->held)
        free(subscription);
}

void consumers_remove(struct consumers *consumers, struct consumer *consumer,
                      enum departure departure)
{
    tags_abandon(consumer, departure);
    consumer_set_isolation(consumer, ISOLATION_NONE);
    for (struct name *name; (name = names_any(&consumer->subscriptions));)
        unsubscribe(consumers, OWNER(name, struct subscription, name));
    names_deinit(&consumer->subscriptions);
}

static bool may_subscribe(struct consumers *consumers, const struct consumer *consumer,
                          const struct request *request, struct error *err)
{
    struct state *state = consumers->state;
    if (consumer->subscriptions.count >= SUBSCRIPTIONS_MAX)
        return error_set(err, ERROR_FULL,
                         "a connection can have %d subscriptions; use a prefix, as in SUB orders*",
                         SUBSCRIPTIONS_MAX);
    /* A full daemon needs subscribers most of all, so a connection's first few always fit. */
    bool is_sure = consumer->subscriptions.count < SUBSCRIPTIONS_SURE &&
                   (request->queue_is_prefix || store_find_queue(&state->store, request->queue));
    if (!is_sure && !limits_allow(state, request->queue, TEXT(""), err))
        return false;
    return !request->queue_is_prefix || consumers->prefixes.count < PREFIXES_MAX ||
           names_find(&consumers->prefixes, request->queue) ||
           error_set(err, ERROR_FULL,
                     "%d different prefixes are subscribed to already; name the queue in full",
                     PREFIXES_MAX);
}

bool consumers_subscribe(struct consumers *consumers, struct consumer *consumer,
                         const struct request *request, struct error *err)
{
    struct state *state = consumers->state;
    char room[PATTERN_BYTES_MAX];
    struct text pattern = request_pattern(request, room);
    struct name *name = names_find(&consumer->subscriptions, pattern);
    struct subscription *subscription = name ? OWNER(name, struct subscription, name) : NULL;
    if (!subscription) {
        if (!may_subscribe(consumers, consumer, request, err))
            return false;
        subscription = memory_zeroed(&state->store.memory, sizeof *subscription);
        subscription->consumer = consumer;
        names_add(&consumer->subscriptions, &state->store.memory, &subscription->name, pattern);
        consumers_join(consumers, subscription, request);
    }
    subscription->prefetch = (uint32_t)request_number(request, OPTION_PREFETCH, PREFETCH_DEFAULT);
    subscription->lease_us = request_number(request, OPTION_LEASE, LEASE_US_DEFAULT);
    subscription->ack = (enum ack_mode)request_number(request, OPTION_ACK, ACK_MANUAL);
    subscription->has_meta = request_number(request, OPTION_META, 0);
    subscription_wake(subscription);
    return true;
}

void consumers_unsubscribe(struct consumers *consumers, struct consumer *consumer,
                           const struct request *request)
{
    char room[PATTERN_BYTES_MAX];
    struct name *name = names_find(&consumer->subscriptions, request_pattern(request, room));
    if (name)
        unsubscribe(consumers, OWNER(name, struct subscription, name));
}
