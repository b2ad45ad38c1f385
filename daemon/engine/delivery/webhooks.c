#include "daemon/engine/delivery/webhooks.h"

#include "daemon/engine/delivery/breaker.h"
#include "daemon/engine/state/apply.h"
#include "protocol/names.h"

#include <sodium.h>
#include <stdlib.h>

/* An idle circuit's failures are remembered for this long. */
#define FAILURES_KEPT_US (600 * US_PER_S)
/* Lanes pay for the memory of circuits; this many more may be remembered. */
enum { SPARE_CIRCUITS_MAX = 256, CIRCUIT_ERROR_BYTES_MAX = 120 };

/* The breaker for all lanes that hold jobs for one URL only, or for a named endpoint. Lanes that
 * mix the URLs of an origin share another, which only a failure to connect can pause. */
struct circuit {
    struct name name; /* the destination, then `url_hash` */
    struct webhooks *webhooks;
    uint64_t url_hash;
    struct breaker breaker;
    size_t sender_count;
    struct list waiters; /* senders that the breaker holds back */
    struct timer timer;
    size_t error_size;
    char error[CIRCUIT_ERROR_BYTES_MAX]; /* of the last failure that the breaker counted */
};

/* The outlet for one lane, while that has ready jobs. */
struct sender {
    struct outlet outlet;
    struct list in_all, in_waiters;
    struct circuit *circuit;
    struct lane *lane;     /* valid while the outlet has its offer */
    struct permit *permit; /* for the next call, or NULL */
};

struct call {
    struct lease lease;
    struct permit *permit;
    struct circuit *circuit;
    struct breaker_call in_breaker;
    int64_t began_at;
    bool has_circuits_url;
};
static_assert(sizeof(struct call) <= LEASE_BYTES, "it is made in a lease's place");

static uint32_t concurrency_of(const struct state *state, struct text destination)
{
    bool is_origin = memchr(destination.data, ':', destination.size);
    const struct webhook_transport *transport = &state->setup.transport;
    return transport->concurrency(transport->context, is_origin ? TEXT("") : destination);
}

bool webhooks_lacks(const struct state *state, struct text destination)
{
    return destination.size && !concurrency_of(state, destination);
}

static uint64_t url_hash_of(const struct lane *lane)
{
    return lane->name.text.size ? lane->url_hash : hash_url(lane->queue->settings.url);
}

enum { CIRCUIT_NAME_BYTES_MAX = ORIGIN_BYTES_MAX + sizeof(uint64_t) };

static struct text circuit_name(const struct lane *lane, char room[CIRCUIT_NAME_BYTES_MAX])
{
    uint64_t hash = url_hash_of(lane);
    char *end = text_put(room, text_cut(lane_destination(lane), ORIGIN_BYTES_MAX));
    memcpy(end, &hash, sizeof hash);
    return (struct text){room, (size_t)(end - room) + sizeof hash};
}

static struct circuit *find_circuit(const struct webhooks *webhooks, struct text name)
{
    struct name *found = names_find(&webhooks->circuits, name);
    return found ? OWNER(found, struct circuit, name) : NULL;
}

static const struct circuit *circuit_of(const struct webhooks *webhooks, const struct lane *lane)
{
    char room[CIRCUIT_NAME_BYTES_MAX];
    return lane_destination(lane).size ? find_circuit(webhooks, circuit_name(lane, room)) : NULL;
}

bool webhooks_are_paused(const struct webhooks *webhooks, const struct lane *lane)
{
    const struct circuit *circuit = circuit_of(webhooks, lane);
    return circuit && circuit->breaker.pause_us;
}

struct endpoint_health webhooks_health(const struct webhooks *webhooks, const struct lane *lane)
{
    static const struct circuit unused;
    const struct circuit *circuit = circuit_of(webhooks, lane);
    circuit = circuit ? circuit : &unused;
    const struct breaker *breaker = &circuit->breaker;
    uint32_t concurrency = concurrency_of(webhooks->state, lane_destination(lane));
    bool is_ramping = breaker->window && breaker->window < concurrency && lane_has_ready_jobs(lane);
    return (struct endpoint_health){
        .state = !concurrency                    ? ENDPOINT_MISSING
                 : breaker->pause_us             ? ENDPOINT_PAUSED
                 : breaker->failures             ? ENDPOINT_FAILING
                 : is_ramping                    ? ENDPOINT_RECOVERING
                 : breaker->calls >= concurrency ? ENDPOINT_BUSY
                                                 : ENDPOINT_UP,
        .calls = breaker->calls,
        .concurrency = concurrency,
        .probe_at = breaker->pause_us ? breaker->probe_at : NEVER,
        .error = {circuit->error, breaker->failures ? circuit->error_size : 0},
    };
}

static void remove_circuit(struct circuit *circuit)
{
    set_timer(circuit->webhooks->state, &circuit->timer, NEVER);
    names_remove(&circuit->webhooks->circuits, &circuit->name);
    free(circuit);
}

static bool is_idle(const struct circuit *circuit)
{
    return !circuit->sender_count && !circuit->breaker.calls;
}

/* After any change. Each sender that is woken comes back here, and so wakes the next. */
static void update_circuit(struct circuit *circuit)
{
    struct state *state = circuit->webhooks->state;
    if (is_idle(circuit)) {
        if (circuit->breaker.failures &&
            circuit->webhooks->circuits.count <= state->store.lanes.count + SPARE_CIRCUITS_MAX)
            set_timer(state, &circuit->timer, steady_now(state) + FAILURES_KEPT_US);
        else
            remove_circuit(circuit);
    } else if (list_is_empty(&circuit->waiters)) {
        return;
    } else if (breaker_admits(&circuit->breaker, steady_now(state))) {
        outlet_wake(&OWNER(list_pop(&circuit->waiters), struct sender, in_waiters)->outlet);
    } else if (circuit->breaker.pause_us) {
        set_timer(state, &circuit->timer, circuit->breaker.probe_at);
    }
}

static void circuit_timer_fired(void *context, struct timer *timer)
{
    (void)context;
    struct circuit *circuit = OWNER(timer, struct circuit, timer);
    if (is_idle(circuit))
        remove_circuit(circuit);
    else
        update_circuit(circuit);
}

static struct circuit *need_circuit(struct webhooks *webhooks, const struct lane *lane)
{
    char room[CIRCUIT_NAME_BYTES_MAX];
    struct text name = circuit_name(lane, room);
    struct circuit *circuit = find_circuit(webhooks, name);
    if (circuit)
        return circuit;
    circuit = memory_zeroed(&webhooks->state->store.memory, sizeof *circuit);
    circuit->webhooks = webhooks;
    circuit->url_hash = url_hash_of(lane);
    circuit->timer.fire = circuit_timer_fired;
    names_add(&webhooks->circuits, &webhooks->state->store.memory, &circuit->name, name);
    return circuit;
}

/* The same for each attempt at a firing, and never again: part of the keyed digest, which tells
 * daemons apart, the PUT's sequence number, and the firing's. */
static struct text webhook_id_of(const struct state *state, job_handle job,
                                 char room[WEBHOOK_ID_BYTES_MAX])
{
    struct job_status status = job_status(&state->store.jobs, state_job(state, job));
    uint64_t parts[] = {state_job(state, job)->digest.high, status.sequence,
                        status.progress.firing};
    char *hex = text_put(room, TEXT("msg_"));
    sodium_bin2hex(hex, WEBHOOK_ID_BYTES_MAX - (size_t)(hex - room), (unsigned char *)parts,
                   sizeof parts - sizeof(uint32_t));
    return text_of(room);
}

static void drop_permit(struct sender *sender)
{
    permit_release(sender->permit);
    sender->permit = NULL;
}

static void start_call(struct state *state, struct sender *sender, const struct delivery *delivery)
{
    const struct record *body = &delivery->body.record;
    const struct job_options *options = body->job.options;
    struct route route = job_route(options, delivery->queue);
    struct lease *lease = delivery->lease;
    struct permit *permit = sender->permit;
    char id[WEBHOOK_ID_BYTES_MAX];
    struct webhook_call request = {
        .ticket = permit,
        .is_cancelled = &permit->is_cancelled,
        .endpoint = route.url.size ? TEXT("") : route.destination,
        .url = route.url,
        .origin = route.url.size ? route.destination : TEXT(""),
        .type = options ? options->type : TEXT(""),
        .headers = options && (options->headers_may_leave || !route.url.size) ? options->headers
                                                                              : TEXT(""),
        .method = options ? (enum method)options->method : METHOD_POST,
        .webhook_id = webhook_id_of(state, lease->job, id),
        .queue = body->queue,
        .id = body->job.id,
        .payload = body->job.payload,
        .due_ms = delivery->due_ms,
        .attempt = lease->attempt,
    };
    const struct webhook_transport *transport = &state->setup.transport;
    if (!transport->send(transport->context, &request)) {
        lease_end_soon(state, lease,
                       &(struct ending){.kind = ENDING_FAILED, .error = TEXT("out of memory")});
        return;
    }
    permit_use(permit, request.payload.size);
    struct call *call = permit->owner = lease;
    sender->permit = NULL;
    lease->is_cancelled = &permit->is_cancelled;
    call->permit = permit;
    call->began_at = steady_now(state);
    call->circuit = sender->circuit;
    call->has_circuits_url = hash_url(route.url) == sender->circuit->url_hash;
    call->in_breaker =
        breaker_begin(&sender->circuit->breaker, state_job(state, lease->job)->sequence);
    list_append(&sender->circuit->webhooks->calls, &lease->in_list);
}

static void wake_sender(void *context)
{
    struct sender *sender = context;
    outlet_wake(&sender->outlet);
}

/* One call in a turn, so that lanes take turns. */
static void send_next(struct state *state, struct sender *sender)
{
    if (!sender->permit) {
        struct text destination = lane_destination(sender->lane);
        sender->permit = limiter_request(
            state->setup.limiter,
            &(struct permit_request){destination, sender->lane->queue->name.text,
                                     concurrency_of(state, destination), wake_sender, sender});
    }
    struct delivery delivery;
    if (permit_confirm(sender->permit) &&
        outlet_take(&sender->outlet, true, &delivery) == TAKE_DONE) {
        start_call(state, sender, &delivery);
        wake_sender(sender);
    }
}

static void destroy_sender(struct sender *sender)
{
    drop_permit(sender);
    list_remove(&sender->outlet.turn);
    list_remove(&sender->in_all);
    list_remove(&sender->in_waiters);
    sender->circuit->sender_count--;
    free(sender);
}

static void run_sender(struct outlet *outlet)
{
    struct state *state = outlet->all->state;
    struct sender *sender = OWNER(outlet, struct sender, outlet);
    struct circuit *circuit = sender->circuit;
    if (list_is_empty(&outlet->offers)) {
        destroy_sender(sender);
    } else if (state->phase != ENGINE_RUNNING) {
        drop_permit(sender);
    } else if (breaker_admits(&circuit->breaker, steady_now(state))) {
        list_remove(&sender->in_waiters);
        send_next(state, sender);
    } else {
        drop_permit(sender);
        list_join(&circuit->waiters, &sender->in_waiters);
    }
    update_circuit(circuit);
}

void webhooks_offer(struct webhooks *webhooks, struct lane *lane)
{
    struct sender *sender = memory_resize(&webhooks->state->store.memory, NULL, sizeof *sender);
    *sender = (struct sender){.outlet = {webhooks->outlets, run_sender},
                              .circuit = need_circuit(webhooks, lane),
                              .lane = lane};
    sender->circuit->sender_count++;
    list_append(&webhooks->senders, &sender->in_all);
    outlet_offer(&sender->outlet, lane);
}

static enum breaker_result result_for_circuit(const struct call *call, enum webhook_verdict verdict)
{
    if (verdict == WEBHOOK_CANCELLED)
        return BREAKER_NO_RESULT;
    return verdict == WEBHOOK_UNREACHABLE || (verdict == WEBHOOK_OUTAGE && call->has_circuits_url)
               ? BREAKER_FAILURE
               : BREAKER_SUCCESS;
}

static void end_call(struct call *call, const struct webhook_outcome *outcome)
{
    static const enum ending_kind endings[] = {
        [WEBHOOK_DONE] = ENDING_DONE,          [WEBHOOK_GONE] = ENDING_FATAL,
        [WEBHOOK_REJECTED] = ENDING_FAILED,    [WEBHOOK_OUTAGE] = ENDING_FAILED,
        [WEBHOOK_UNREACHABLE] = ENDING_FAILED, [WEBHOOK_CANCELLED] = ENDING_RELEASED,
    };
    struct circuit *circuit = call->circuit;
    struct state *state = circuit->webhooks->state;
    bool was_paused = circuit->breaker.pause_us;
    enum breaker_result result = result_for_circuit(call, outcome->verdict);
    breaker_end(&circuit->breaker, call->in_breaker, result, steady_now(state));
    if (result == BREAKER_FAILURE) {
        /* Queues share a circuit, so it keeps no text of an answer. */
        struct text error = text_cut(without_answers_body(outcome->error), sizeof circuit->error);
        text_put(circuit->error, error);
        circuit->error_size = error.size;
    }
    if (was_paused != (circuit->breaker.pause_us != 0))
        state->setup.log(
            was_paused ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING, "endpoint %.*s %s",
            (int)(circuit->name.text.size - sizeof circuit->url_hash), circuit->name.text.data,
            was_paused ? "answers again" : "keeps failing, and is paused but for probes");
    update_circuit(circuit);
    int64_t took_us = earlier(later(1, steady_now(state) - call->began_at), UINT32_MAX);
    call->permit->owner = NULL;
    call->lease.is_cancelled = NULL;
    lease_end_soon(state, &call->lease,
                   &(struct ending){.kind = endings[outcome->verdict],
                                    .retry.us = outcome->retry_after_us,
                                    .call = {outcome->status, (uint32_t)took_us},
                                    .error = text_cut(outcome->error, REASON_BYTES_MAX)});
}

void engine_webhook_finished(void *ticket, const struct webhook_outcome *outcome)
{
    struct permit *permit = ticket;
    if (outcome->verdict != WEBHOOK_CANCELLED)
        permit_report(permit, outcome->verdict < WEBHOOK_OUTAGE);
    if (permit->owner)
        end_call(permit->owner, outcome);
    permit_release(permit);
}

void webhooks_forget_calls(struct webhooks *webhooks)
{
    /* Their permits stay in use for as long as the calls really last. */
    for (struct list *node; (node = list_first(&webhooks->calls));) {
        struct call *call = OWNER(node, struct call, lease.in_list);
        call->permit->is_cancelled = true;
        end_call(call, &(struct webhook_outcome){.verdict = WEBHOOK_CANCELLED});
    }
    LIST_EACH (node, &webhooks->senders)
        drop_permit(OWNER(node, struct sender, in_all));
}

void webhooks_refresh(struct webhooks *webhooks)
{
    LIST_EACH (node, &webhooks->senders) {
        struct sender *sender = OWNER(node, struct sender, in_all);
        drop_permit(sender);
        wake_sender(sender);
    }
}

void webhooks_deinit(struct webhooks *webhooks)
{
    for (struct list *node; (node = list_pop(&webhooks->senders));)
        destroy_sender(OWNER(node, struct sender, in_all));
    for (struct name *name; (name = names_any(&webhooks->circuits));)
        remove_circuit(OWNER(name, struct circuit, name));
    names_deinit(&webhooks->circuits);
}
