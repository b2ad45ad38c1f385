#include "daemon/engine/commands/take.h"

#include "daemon/engine/commands/handlers.h"
#include "daemon/engine/commands/page.h"
#include "daemon/engine/delivery/detached.h"
#include "daemon/engine/delivery/throttle.h"
#include "daemon/engine/state/limits.h"
#include "daemon/engine/state/receipt.h"
#include "protocol/json.h"
#include "protocol/times.h"
#include <stdlib.h>

enum {
    BYTES_ENOUGH = 1024 * 1024,
    /* Jobs that are ready may need a read or a sync first. Even with no wait, it waits for that. */
    OVERTIME_US_MAX = 1000 * 1000,
    OVERTIME_LOOK_US = 1000,
};

struct taker {
    struct subscription subscription;
    struct client *client;
    struct list in_woken;
    struct list leases; /* they start to run with the answer */
    struct timer timer;
    int64_t deadline;
    uint32_t held_before; /* when it was last looked at */
};

static void wake(struct taker *taker)
{
    list_join(&taker->client->state->woken_takers, &taker->in_woken);
}

/* The clock of a wait. A test clock would never end one. */
static int64_t waiting_now(const struct state *state)
{
    return state->setup.has_test_clock ? state->test_clock.real_us : steady_now(state);
}

static void wake_at(struct state *state, struct taker *taker, int64_t time)
{
    if (state->setup.has_test_clock)
        list_join(&state->test_clock.takers, &taker->in_woken);
    else
        set_timer(state, &taker->timer, time);
}

static void timer_fired(void *state, struct timer *timer)
{
    (void)state;
    wake(OWNER(timer, struct taker, timer));
}

static void take_job(struct subscription *subscription, const struct delivery *delivery)
{
    struct taker *taker = OWNER(subscription, struct taker, subscription);
    struct client *client = taker->client;
    struct page *page = client->progress;
    const struct record *body = &delivery->body.record;
    char receipt_room[RECEIPT_BYTES_MAX], due[INSTANT_TEXT_MAX];
    instant_format(due, delivery->due_us);
    json_add_opening(&page->data, NULL, "{");
    json_add_text(&page->data, "id", body->job.id);
    json_add_text(&page->data, "queue", body->queue);
    json_add_text(&page->data, "due", text_of(due));
    json_add_number(&page->data, "due_ms", delivery->due_ms);
    json_add_number(&page->data, "attempts", delivery->lease->attempt);
    struct text receipt = describe_delivery(client->state, delivery, receipt_room, &page->data);
    OBSERVE(client->state, delivered, client->consumer.session,
            &(struct job_frame){0, body->queue, body->job.id, delivery->due_ms,
                                delivery->lease->attempt, body->job.payload, receipt});
    page_add_payload(client, body->job.payload);
    list_append(&taker->leases, &delivery->lease->in_list);
    /* The rest of a large payload is written over several slices, before any other job. */
    subscription->is_busy = buffer_size(&page->payload);
    struct error err;
    size_t size = buffer_size(&page->data) + buffer_size(&page->payload);
    if (size >= BYTES_ENOUGH ||
        !client->consumer.calls->may_buffer(client->consumer.session, size, &err))
        subscription->prefetch = subscription->held;
    wake(taker);
}

static void destroy(struct taker *taker)
{
    struct client *client = taker->client;
    consumers_leave(client->scheduler->consumers, &taker->subscription);
    set_timer(client->state, &taker->timer, NEVER);
    list_remove(&taker->in_woken);
    client->taker = NULL;
    free(taker);
}

void taker_abandon(struct taker *taker)
{
    struct state *state = taker->client->state;
    for (struct list *node; (node = list_pop(&taker->leases));) {
        struct lease *lease = OWNER(node, struct lease, in_list);
        struct ending ending = {.kind = ENDING_RELEASED};
        OBSERVE(state, detached_ending, delivery_of(lease), &ending);
        lease_end_soon(state, lease, &ending);
    }
    destroy(taker);
}

static enum step send_jobs(struct client *client)
{
    struct page *page = client->progress;
    buffer_add(&page->data, TEXT("]}"));
    return answer_buffer(client, (struct result){0}, &page->data);
}

static void finish(struct taker *taker)
{
    struct client *client = taker->client;
    int64_t lease_us = taker->subscription.lease_us;
    for (struct list *node; (node = list_pop(&taker->leases));)
        detached_add(client->state, OWNER(node, struct lease, in_list),
                     steady_now(client->state) + lease_us, lease_us,
                     taker->subscription.held > 1 ? LAPSE_SHARED : LAPSE_COUNTS);
    destroy(taker);
    send_jobs(client);
    OBSERVE(client->state, poll_answered, client->consumer.session);
    client->consumer.calls->wake(client->consumer.session);
}

/* Whether jobs are on their way to the queue's subscribers. */
static bool has_jobs_to_give(struct state *state, struct queue *queue)
{
    job_handle waiting =
        walk_first(queue->jobs[STATE_WAITING], &state->store.jobs, state->checkpoint.offset);
    return !queue->settings.destination.size && queue_opens_at(state, queue) <= steady_now(state) &&
           (lane_has_ready_jobs(queue->main) ||
            (waiting && present_state(state, waiting) == STATE_READY));
}

static void advance(struct state *state, struct taker *taker)
{
    struct subscription *subscription = &taker->subscription;
    if (!page_catch_up(taker->client)) {
        wake(taker);
        return;
    }
    bool was_busy = subscription->is_busy;
    subscription->is_busy = false;
    int64_t now = waiting_now(state);
    bool has_grown = subscription->held > taker->held_before;
    bool may_get_more =
        subscription_has_slot(subscription) && has_jobs_to_give(state, subscription->set->queue);
    taker->held_before = subscription->held;
    if (has_grown && may_get_more) {
        if (was_busy)
            subscription_wake(subscription);
        wake(taker);
    } else if (!subscription->held && now < taker->deadline) {
        wake_at(state, taker, taker->deadline);
    } else if (!subscription->held && may_get_more && now < taker->deadline + OVERTIME_US_MAX) {
        wake_at(state, taker, now + OVERTIME_LOOK_US);
    } else {
        finish(taker);
    }
}

void takers_run(struct state *state)
{
    struct list woken = {0};
    list_splice(&woken, &state->woken_takers);
    for (struct list *node; budget_take(&state->budget) && (node = list_pop(&woken));)
        advance(state, OWNER(node, struct taker, in_woken));
    list_splice(&woken, &state->woken_takers);
    list_splice(&state->woken_takers, &woken);
}

void taker_interrupt(struct taker *taker)
{
    if (taker->deadline <= waiting_now(taker->client->state))
        return;
    taker->deadline = waiting_now(taker->client->state);
    wake(taker);
}

enum step run_take(struct client *client, const struct request *request)
{
    struct state *state = client->state;
    int64_t wait_us = request_number(request, OPTION_WAIT, 0);
    bool is_new = !store_find_queue(&state->store, request->queue);
    struct error err;
    if ((is_new && wait_us && !limits_allow(state, request->queue, TEXT(""), &err)) ||
        (!limits_allow_lease(state) &&
         !error_set(&err, ERROR_FULL,
                    "too many jobs are leased; answer some, or raise --max-memory")))
        return answer_error(client, &err);
    buffer_add(&page_open(client)->data, TEXT("{\"jobs\":["));
    if (is_new && !wait_us)
        return send_jobs(client);

    struct taker *taker = client->taker = memory_resize(&state->store.memory, NULL, sizeof *taker);
    *taker = (struct taker){
        .subscription = {.consumer = &client->consumer,
                         .prefetch = (uint32_t)earlier(request_number(request, OPTION_AMOUNT, 1),
                                                       TAKEN_JOBS_MAX),
                         .lease_us = request_number(request, OPTION_LEASE, LEASE_US_DEFAULT),
                         .take = take_job},
        .client = client,
        .timer.fire = timer_fired,
        .deadline = (state->setup.has_test_clock ? waiting_now(state) : client->read_at) + wait_us,
    };
    consumers_join(client->scheduler->consumers, &taker->subscription, request);
    subscription_wake(&taker->subscription);
    wake(taker);
    return STEP_DONE;
}
