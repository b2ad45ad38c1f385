/* Calls to endpoints that are known to work, and calls to all others, are counted apart, and
 * neither kind can fill the limit. Within each kind, queues take turns, and no queue or endpoint
 * may take all that is left. So whoever holds little finds room, however many hang.
 *
 * A permit that waits is in its endpoint's list if that has no room, and else in its queue's. */

#include "daemon/engine/api/limiter.h"

#include "daemon/core/names.h"

#include <stdlib.h>

/* For each of `calls_max`, this many healthy endpoints are remembered while they are idle. */
enum { IDLE_ENDPOINTS_PER_CALL = 32 };

struct endpoint_load {
    struct name name;
    size_t permit_count;
    uint32_t calls;
    uint64_t load;
    enum health health;
    struct list waiters, in_idle;
};

struct queue_load {
    struct name name;
    size_t permit_count;
    struct share {
        uint64_t load;
        struct list waiters, turn;
    } shares[HEALTH_COUNT];
};

/* Loads are in bytes. */
struct limiter {
    struct memory memory;
    uint64_t call_load, limit;
    uint64_t loads[HEALTH_COUNT];
    struct list turns[HEALTH_COUNT]; /* of the shares that have waiters */
    struct list granted;
    struct names endpoints, queues;
    struct list idle_endpoints; /* the least recently used first */
    size_t idle_count, idle_count_max;
};

struct limiter *limiter_create(const struct limiter_setup *setup)
{
    struct limiter *limiter = malloc(sizeof *limiter);
    if (limiter)
        *limiter = (struct limiter){
            .call_load = setup->bytes_per_call,
            .limit = setup->bytes_per_call * setup->calls_max,
            .endpoints.seed = setup->seed,
            .queues.seed = setup->seed,
            .idle_count_max = (size_t)setup->calls_max * IDLE_ENDPOINTS_PER_CALL,
        };
    return limiter;
}

static uint64_t total_load(const struct limiter *limiter)
{
    return limiter->loads[HEALTHY] + limiter->loads[UNPROVEN];
}

static uint64_t ceiling(const struct limiter *limiter)
{
    return limiter->limit + limiter->limit / 2;
}

/* A queue that has this kind of calls to itself gets exactly the limit. The last quarter below the
 * ceiling is for queues that hold nothing. */
static bool has_room(const struct limiter *limiter, enum health health, uint64_t queue_load)
{
    uint64_t kept = queue_load ? (queue_load + limiter->limit) / 4 : 0;
    return limiter->loads[health] + kept < ceiling(limiter) &&
           total_load(limiter) < 2 * limiter->limit;
}

/* Only an endpoint's first call may go past the limit. */
static bool endpoint_has_room(const struct permit *permit)
{
    const struct limiter *limiter = permit->limiter;
    const struct endpoint_load *endpoint = permit->endpoint;
    return endpoint->calls < permit->concurrency &&
           (!endpoint->calls ||
            (endpoint->load + limiter->loads[endpoint->health] < limiter->limit &&
             endpoint->load + total_load(limiter) < ceiling(limiter)));
}

static struct share *share_of(const struct permit *permit)
{
    return &permit->queue->shares[permit->health];
}

static void set_load(struct permit *permit, uint64_t load)
{
    permit->endpoint->calls += (uint32_t)((load > 0) - (permit->load > 0));
    permit->endpoint->load += load - permit->load;
    share_of(permit)->load += load - permit->load;
    permit->limiter->loads[permit->health] += load - permit->load;
    permit->load = load;
}

static void grant_in_turns(struct limiter *limiter, enum health health)
{
    struct list *turns = &limiter->turns[health];
    for (struct list *turn; has_room(limiter, health, 0) && (turn = list_pop(turns));) {
        struct share *share = OWNER(turn, struct share, turn);
        /* A share with no room has permits out, and gets a turn again when one comes back. */
        if (list_is_empty(&share->waiters) || !has_room(limiter, health, share->load))
            continue;
        struct permit *permit = OWNER(list_first(&share->waiters), struct permit, in_list);
        if (endpoint_has_room(permit)) {
            list_append(&limiter->granted, &permit->in_list);
            set_load(permit, limiter->call_load);
            permit->wake(permit->owner);
        } else {
            list_append(&permit->endpoint->waiters, &permit->in_list);
        }
        if (!list_is_empty(&share->waiters))
            list_append(turns, turn);
    }
}

/* Move waiters on to their queues for as long as the endpoint has room. */
static void admit_waiters(struct endpoint_load *endpoint)
{
    for (struct list *node; (node = list_first(&endpoint->waiters));) {
        struct permit *permit = OWNER(node, struct permit, in_list);
        if (!endpoint_has_room(permit))
            return;
        permit->health = endpoint->health;
        list_append(&share_of(permit)->waiters, node);
        list_join(&permit->limiter->turns[permit->health], &share_of(permit)->turn);
        grant_in_turns(permit->limiter, permit->health);
    }
}

static void pass_on_load(struct permit *permit)
{
    struct limiter *limiter = permit->limiter;
    set_load(permit, 0);
    list_join(&limiter->turns[permit->health], &share_of(permit)->turn);
    grant_in_turns(limiter, HEALTHY);
    grant_in_turns(limiter, UNPROVEN);
    admit_waiters(permit->endpoint);
}

/* Finds or adds an entry of `size` bytes that starts with its name. */
static void *need_entry(struct limiter *limiter, struct names *names, struct text text, size_t size)
{
    struct name *name = names_find(names, text);
    if (!name) {
        name = memory_zeroed(&limiter->memory, size);
        names_add(names, &limiter->memory, name, text);
    }
    return name;
}

struct permit *limiter_request(struct limiter *limiter, const struct permit_request *request)
{
    struct permit *permit = memory_resize(&limiter->memory, NULL, sizeof *permit);
    *permit = (struct permit){
        .owner = request->owner,
        .limiter = limiter,
        .endpoint =
            need_entry(limiter, &limiter->endpoints, request->endpoint, sizeof *permit->endpoint),
        .queue = need_entry(limiter, &limiter->queues, request->queue, sizeof *permit->queue),
        .wake = request->wake,
        .concurrency = request->concurrency,
    };
    struct endpoint_load *endpoint = permit->endpoint;
    limiter->idle_count -= list_is_linked(&endpoint->in_idle);
    list_remove(&endpoint->in_idle);
    endpoint->permit_count++;
    permit->queue->permit_count++;
    list_append(&endpoint->waiters, &permit->in_list);
    admit_waiters(endpoint);
    return permit;
}

bool permit_confirm(struct permit *permit)
{
    if (!permit->load)
        return false;
    /* Calls that have started since the grant may have had large payloads. */
    set_load(permit, 0);
    if (endpoint_has_room(permit) &&
        has_room(permit->limiter, permit->health, share_of(permit)->load)) {
        set_load(permit, permit->limiter->call_load);
        return true;
    }
    list_prepend(&share_of(permit)->waiters, &permit->in_list);
    pass_on_load(permit);
    return false;
}

void permit_use(struct permit *permit, size_t payload_size)
{
    /* Twice, as the socket's buffer has a copy until the endpoint reads it. */
    uint64_t bytes = CALL_BYTES + 2 * (uint64_t)payload_size;
    if (bytes > permit->load)
        set_load(permit, bytes);
}

void permit_report(struct permit *permit, bool is_healthy)
{
    permit->endpoint->health = is_healthy ? HEALTHY : UNPROVEN;
}

static void remove_endpoint(struct limiter *limiter, struct endpoint_load *endpoint)
{
    limiter->idle_count -= list_is_linked(&endpoint->in_idle);
    list_remove(&endpoint->in_idle);
    names_remove(&limiter->endpoints, &endpoint->name);
    free(endpoint);
}

static void retire_endpoint(struct limiter *limiter, struct endpoint_load *endpoint)
{
    if (endpoint->health != HEALTHY) {
        remove_endpoint(limiter, endpoint);
        return;
    }
    list_append(&limiter->idle_endpoints, &endpoint->in_idle);
    if (++limiter->idle_count > limiter->idle_count_max)
        remove_endpoint(limiter,
                        OWNER(list_first(&limiter->idle_endpoints), struct endpoint_load, in_idle));
}

void permit_release(struct permit *permit)
{
    if (!permit)
        return;
    struct limiter *limiter = permit->limiter;
    list_remove(&permit->in_list);
    pass_on_load(permit);
    if (!--permit->endpoint->permit_count)
        retire_endpoint(limiter, permit->endpoint);
    if (!--permit->queue->permit_count) {
        for (int health = 0; health < HEALTH_COUNT; health++)
            list_remove(&permit->queue->shares[health].turn);
        names_remove(&limiter->queues, &permit->queue->name);
        free(permit->queue);
    }
    free(permit);
}

void limiter_destroy(struct limiter *limiter)
{
    if (!limiter)
        return;
    for (struct list *node; (node = list_pop(&limiter->granted));)
        permit_release(OWNER(node, struct permit, in_list));
    for (struct list *node; (node = list_first(&limiter->idle_endpoints));)
        remove_endpoint(limiter, OWNER(node, struct endpoint_load, in_idle));
    names_deinit(&limiter->endpoints);
    names_deinit(&limiter->queues);
    free(limiter);
}
