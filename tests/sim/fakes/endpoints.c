#include "tests/sim/fakes/endpoints.h"

#include "tests/sim/model/model.h"

enum {
    NAMED_CALLS_MAX = 2,
    ORIGIN_CALLS_MAX = 3,
    TRANSFERS_MAX = 4,
    CALLS_MAX = 2 * TRANSFERS_MAX
};

static struct call {
    void *ticket;
    const atomic_bool *is_cancelled;
    struct model_lease *lease;
} calls[CALLS_MAX];
static long call_count;
static bool has_outage;
static struct limiter *limiter;

static bool check_url(void *context, struct text url, char origin[ORIGIN_BYTES_MAX],
                      struct error *err)
{
    (void)context;
    *text_put(origin, url) = '\0';
    *strrchr(origin, '/') = '\0';
    return text_starts_with(url, TEXT("http:")) || error_set(err, ERROR_DENIED, "not HTTP");
}

static void show_url(void *context, struct text url, struct buffer *out)
{
    (void)context;
    buffer_add(out, url);
}

static uint32_t concurrency(void *context, struct text endpoint)
{
    (void)context;
    if (!endpoint.size)
        return ORIGIN_CALLS_MAX;
    return text_equal(endpoint, TEXT("named")) ? NAMED_CALLS_MAX : 0;
}

static bool send_call(void *context, const struct webhook_call *call)
{
    struct model_lease *lease = model_call(call);
    world_totals.deliveries++;
    if (mishap(world.weather.allocations_fail, 20)) {
        model_call_ends(lease, &(struct webhook_outcome){.verdict = WEBHOOK_REJECTED});
        return false;
    }
    uint32_t count = 0;
    for (long at = 0; at < call_count; at++)
        count += calls[at].lease->destination == lease->destination;
    insist(count < concurrency(context, call->endpoint) && call_count < CALLS_MAX,
           "%s has too many calls at once", lease->destination);
    calls[call_count++] = (struct call){call->ticket, call->is_cancelled, lease};
    return true;
}

struct webhook_transport endpoints_transport(void)
{
    call_count = 0;
    has_outage = false;
    return (struct webhook_transport){NULL, check_url, show_url, concurrency, send_call, NULL};
}

struct limiter *endpoints_limiter(void)
{
    limiter_destroy(limiter);
    return limiter = limiter_create(&(struct limiter_setup){TRANSFERS_MAX, CALL_BYTES, 0});
}

bool endpoints_answer_one(void)
{
    static const enum webhook_verdict verdicts[] = {WEBHOOK_DONE,     WEBHOOK_DONE, WEBHOOK_DONE,
                                                    WEBHOOK_REJECTED, WEBHOOK_GONE, WEBHOOK_OUTAGE};
    if (!call_count)
        return false;
    long at = roll(call_count);
    struct call call = calls[at];
    calls[at] = calls[--call_count];

    has_outage ^= one_in(12);
    struct webhook_outcome outcome = {has_outage ? WEBHOOK_OUTAGE : verdicts[roll(6)],
                                      .error = TEXT("")};
    if (outcome.verdict == WEBHOOK_OUTAGE && one_in(3))
        outcome.verdict = WEBHOOK_UNREACHABLE;
    if (*call.is_cancelled && one_in(2))
        outcome.verdict = WEBHOOK_CANCELLED;
    if (outcome.verdict != WEBHOOK_DONE) {
        outcome.error = one_in(2) ? TEXT("HTTP 503") : TEXT("HTTP 400: no such order");
        outcome.retry_after_us = one_in(4) ? roll(world.weather.span_us) : 0;
    }
    trace("%s answers %s %s with verdict %d", call.lease->destination, call.lease->job->queue->name,
          call.lease->job->id, outcome.verdict);
    model_call_ends(call.lease, &outcome);
    engine_webhook_finished(call.ticket, &outcome);
    return true;
}

void endpoints_hang_up(void)
{
    while (call_count)
        model_call_ends(calls[--call_count].lease, NULL);
}
