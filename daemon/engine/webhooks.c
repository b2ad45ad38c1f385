#include "daemon/engine/webhooks.h"

#include "protocol/names.h"

#include <sodium.h>
#include <stdlib.h>

enum {
    /* An endpoint is down once this many different jobs in a row have met an outage. */
    OUTAGES_TO_PAUSE = 5,
    /* A transfer counts once more against the total for each so many bytes of its payload. */
    PAYLOAD_BYTES_PER_LOAD = 256 * 1024,
};
#define PAUSE_US_MIN US_PER_S
#define PAUSE_US_MAX (60 * US_PER_S)
/* An idle endpoint's failures are remembered for this long. */
#define MEMORY_US (600 * US_PER_S)

struct destination {
    struct outlet outlet;
    struct name name;
    struct list in_crowded;
    struct timer timer;
    uint32_t transfers, load;

    uint32_t outages;
    uint64_t failed_jobs[OUTAGES_TO_PAUSE];
    int64_t failed_at;
    int64_t pause_us; /* 0 while it is up */
    int64_t probe_at; /* NEVER while a probe is out */
    uint32_t window;  /* a lower cap that grows back after a pause; 0 for none */
};

static uint32_t cap_of(const struct engine *engine, struct text destination)
{
    bool is_origin = memchr(destination.data, ':', destination.size);
    const struct courier *courier = &engine->setup.courier;
    return courier->concurrency(courier->context, is_origin ? TEXT("") : destination);
}

bool webhooks_lacks(const struct engine *engine, struct text destination)
{
    return destination.size && !cap_of(engine, destination);
}

static void remove_destination(struct engine *engine, struct destination *destination)
{
    list_remove(&destination->outlet.turn);
    list_remove(&destination->in_crowded);
    set_timer(engine, &destination->timer, NEVER);
    names_remove(&engine->destinations, &destination->name);
    free(destination);
}

/* No endpoint may hold more of the total than is left, so that hung ones cannot take it all. One
 * that holds nothing may even go past it. */
static bool has_share(struct engine *engine, struct destination *destination)
{
    uint64_t total = engine->setup.transfers_max;
    if (destination->load)
        return destination->load + engine->transfer_load < total;
    if (engine->transfer_load < 2 * total)
        return true;
    list_join(&engine->crowded_destinations, &destination->in_crowded);
    return false;
}

static bool can_call(struct engine *engine, struct destination *destination, uint32_t cap)
{
    if (destination->pause_us && destination->probe_at > steady_now(engine)) {
        set_timer(engine, &destination->timer, destination->probe_at);
        return false;
    }
    if (destination->window >= cap)
        destination->window = 0;
    return destination->transfers < (destination->window ? destination->window : cap) &&
           has_share(engine, destination);
}

/* The same for each attempt at a firing, and never again: part of the keyed digest, which tells
 * daemons apart, the PUT's sequence number, and the firing's. */
static struct text webhook_id_of(const struct engine *engine, job_handle job,
                                 char room[WEBHOOK_ID_BYTES_MAX])
{
    struct job_status status = job_status(&engine->store.jobs, engine_job(engine, job));
    uint64_t parts[] = {engine_job(engine, job)->digest.high, status.sequence,
                        status.history.firing};
    char *hex = text_put(room, TEXT("msg_"));
    sodium_bin2hex(hex, WEBHOOK_ID_BYTES_MAX - (size_t)(hex - room), (unsigned char *)parts,
                   sizeof parts - sizeof(uint32_t));
    return text_of(room);
}

static void call(struct engine *engine, struct destination *destination,
                 const struct delivery *delivery)
{
    const struct record *body = &delivery->body.record;
    const struct job_options *options = body->job.options;
    struct route route = options && options->route.destination.size
                             ? options->route
                             : delivery->queue->settings.route;
    struct lease *lease = delivery->lease;
    char id[WEBHOOK_ID_BYTES_MAX];
    struct webhook_call request = {
        .ticket = lease,
        .endpoint = route.url.size ? TEXT("") : route.destination,
        .url = route.url,
        .origin = route.url.size ? route.destination : TEXT(""),
        .type = options ? options->type : TEXT(""),
        .webhook_id = webhook_id_of(engine, lease->job, id),
        .queue = body->queue,
        .id = body->job.id,
        .payload = body->job.payload,
        .due_ms = delivery->due_ms,
        .attempt = lease->attempt,
    };
    const struct courier *courier = &engine->setup.courier;
    if (!courier->send(courier->context, &request)) {
        lease_end_soon(engine, lease,
                       &(struct ending){.kind = ENDING_FAILED, .error = TEXT("out of memory")});
        return;
    }
    lease->call.destination = destination;
    lease->call.sequence = engine_job(engine, lease->job)->sequence;
    lease->call.load = 1 + (uint32_t)(body->job.payload.size / PAYLOAD_BYTES_PER_LOAD);
    lease->call.is_probe = destination->pause_us != 0;
    if (lease->call.is_probe)
        destination->probe_at = NEVER;
    list_append(&engine->calls, &lease->in_list);
    destination->transfers++;
    destination->load += lease->call.load;
    engine->transfer_load += lease->call.load;
}

static void run_destination(struct engine *engine, struct outlet *outlet)
{
    struct destination *destination = OWNER(outlet, struct destination, outlet);
    uint32_t cap = cap_of(engine, destination->name.text);
    struct delivery delivery;
    while (!list_is_empty(&outlet->offers) && can_call(engine, destination, cap) &&
           outlet_take(engine, outlet, &delivery))
        call(engine, destination, &delivery);

    if (!list_is_empty(&outlet->offers) || destination->transfers)
        return;
    if (destination->outages && steady_now(engine) < destination->failed_at + MEMORY_US)
        set_timer(engine, &destination->timer, destination->failed_at + MEMORY_US);
    else
        remove_destination(engine, destination);
}

static void timer_fired(void *engine, struct timer *timer)
{
    outlet_wake(engine, &OWNER(timer, struct destination, timer)->outlet);
}

void webhooks_offer(struct engine *engine, struct lane *lane)
{
    struct name *name = names_find(&engine->destinations, lane_destination(lane));
    struct destination *destination = name ? OWNER(name, struct destination, name) : NULL;
    if (!destination) {
        destination = memory_zeroed(&engine->store.memory, sizeof *destination);
        destination->outlet.run = run_destination;
        destination->timer.fire = timer_fired;
        names_add(&engine->destinations, &engine->store.memory, &destination->name,
                  lane_destination(lane));
    }
    outlet_offer(engine, &destination->outlet, lane);
}

static void note_outage(struct engine *engine, struct destination *destination,
                        const struct lease *lease)
{
    destination->failed_at = steady_now(engine);
    if (destination->pause_us) {
        if (lease->call.is_probe) {
            destination->pause_us = earlier(destination->pause_us * 2, PAUSE_US_MAX);
            destination->probe_at = steady_now(engine) + destination->pause_us;
        }
        return;
    }
    /* One job that always fails says nothing about the endpoint. */
    for (uint32_t at = 0; at < destination->outages; at++)
        if (destination->failed_jobs[at] == lease->call.sequence)
            return;
    destination->failed_jobs[destination->outages++] = lease->call.sequence;
    if (destination->outages < OUTAGES_TO_PAUSE)
        return;
    destination->pause_us = PAUSE_US_MIN;
    destination->probe_at = steady_now(engine) + PAUSE_US_MIN;
    engine->setup.log(LOG_LEVEL_WARNING,
                      "endpoint %.*s keeps failing, and is paused but for probes",
                      TEXT_ARGS(destination->name.text));
}

static void note_answer(struct engine *engine, struct destination *destination)
{
    if (destination->pause_us)
        engine->setup.log(LOG_LEVEL_INFO, "endpoint %.*s answers again",
                          TEXT_ARGS(destination->name.text));
    if (destination->pause_us || destination->window)
        destination->window = destination->pause_us ? 1 : destination->window + 1;
    destination->pause_us = 0;
    destination->outages = 0;
}

static void end_call(struct engine *engine, struct lease *lease, const struct ending *ending)
{
    struct destination *destination = lease->call.destination;
    destination->transfers--;
    destination->load -= lease->call.load;
    engine->transfer_load -= lease->call.load;
    struct list *crowded = list_pop(&engine->crowded_destinations);
    if (crowded)
        outlet_wake(engine, &OWNER(crowded, struct destination, in_crowded)->outlet);
    outlet_wake(engine, &destination->outlet);
    lease_end_soon(engine, lease, ending);
}

void engine_webhook_finished(struct engine *engine, void *ticket,
                             const struct webhook_outcome *outcome)
{
    static const enum ending_kind endings[] = {
        [WEBHOOK_DONE] = ENDING_DONE,
        [WEBHOOK_GONE] = ENDING_FATAL,
        [WEBHOOK_REJECTED] = ENDING_FAILED,
        [WEBHOOK_OUTAGE] = ENDING_FAILED,
    };
    struct lease *lease = ticket;
    if (outcome->verdict == WEBHOOK_OUTAGE)
        note_outage(engine, lease->call.destination, lease);
    else
        note_answer(engine, lease->call.destination);
    end_call(engine, lease,
             &(struct ending){.kind = endings[outcome->verdict],
                              .retry.us = outcome->retry_after_us,
                              .error = text_cut(outcome->error, REASON_BYTES_MAX)});
}

void engine_forget_calls(struct engine *engine)
{
    for (struct list *node; (node = list_first(&engine->calls));)
        end_call(engine, OWNER(node, struct lease, in_list),
                 &(struct ending){.kind = ENDING_RELEASED});
}

void webhooks_wake_all(struct engine *engine)
{
    for (struct name *name = names_next(&engine->destinations, TEXT(""), TEXT("")); name;
         name = names_next(&engine->destinations, TEXT(""), name->text))
        outlet_wake(engine, &OWNER(name, struct destination, name)->outlet);
}

void webhooks_deinit(struct engine *engine)
{
    for (struct name *name; (name = names_any(&engine->destinations));)
        remove_destination(engine, OWNER(name, struct destination, name));
    names_deinit(&engine->destinations);
}
