#include "daemon/cluster/router/internal.h"

#include "daemon/machine/machine.h"

#include <xxhash.h>

enum { CHANNELS_PER_SLICE = 32, RETRY_US = 10 * 1000 };

uint32_t shard_of(struct text queue, size_t shard_count)
{
    return (uint32_t)(XXH3_64bits(queue.data, queue.size) % shard_count);
}

struct router *router_create(const struct router_setup *setup)
{
    struct router *router = g_new0(struct router, 1);
    router->setup = *setup;
    router->backpressure = backpressure_within(setup->memory_bytes_max);
    router->shard_count = setup->status->membership->shard_count;
    router->now_us = router->started_us = machine_read_clocks().uptime_us;
    return router;
}

void router_destroy(struct router *router)
{
    buffer_deinit(&router->scratch);
    g_free(router);
}

static bool is_an_owner(void *context, const char *address)
{
    const struct membership *membership =
        ((const struct router *)context)->setup.status->membership;
    for (size_t shard = 0; shard < membership->shard_count; shard++) {
        const struct member *owner = membership_find(membership, membership->shards[shard].owner);
        if (owner && g_str_equal(owner->address, address))
            return true;
    }
    return false;
}

void router_follow_membership(struct router *router)
{
    router->retry_us = 0;
    links_prune(router->setup.links, is_an_owner, router);
}

bool router_run(struct router *router, int64_t now_us)
{
    router->now_us = now_us;
    if (now_us >= router->retry_us && !list_is_empty(&router->parked_legs)) {
        router->retry_us = now_us + RETRY_US;
        for (struct list *node; (node = list_pop(&router->parked_legs));)
            leg_stir(OWNER(node, struct leg, in_parked));
    }
    if (backpressure_is_on(&router->backpressure) &&
        now_us >= router->checked_us + BACKPRESSURE_CHECK_US) {
        router->checked_us = now_us;
        LIST_EACH (node, &router->channels)
            channel_check(OWNER(node, struct channel, in_router));
        backpressure_end_check(&router->backpressure);
    }
    struct list *node = NULL;
    for (int left = CHANNELS_PER_SLICE; left && (node = list_pop(&router->runnable)); left--)
        channel_serve(OWNER(node, struct channel, turn));
    return !list_is_empty(&router->runnable);
}

void router_attend_carriers(struct router *router)
{
    for (struct list *node; (node = list_first(&router->attention));) {
        struct carrier *carrier = OWNER(node, struct channel, in_attention)->carrier;
        list_remove(node);
        carrier->attend(carrier);
    }
}

int64_t router_next_uptime(const struct router *router)
{
    if (!list_is_empty(&router->runnable))
        return LONG_AGO;
    if (!list_is_empty(&router->parked_legs))
        return MAX(router->retry_us, router->now_us + 1);
    return backpressure_is_on(&router->backpressure) ? router->checked_us + BACKPRESSURE_CHECK_US
                                                     : NEVER;
}

void router_refresh(struct router *router)
{
    LIST_EACH (node, &router->channels) {
        struct channel *channel = OWNER(node, struct channel, in_router);
        struct grant before = channel->gate.grant;
        if (!gate_refresh(&channel->gate))
            channel_abandon(channel);
        else
            channel_share_grant(channel, &before);
    }
}

void router_stop(struct router *router)
{
    router->is_stopping = true;
    LIST_EACH (node, &router->channels) {
        struct channel *channel = OWNER(node, struct channel, in_router);
        channel->has_input = true;
        channel_wake(channel);
    }
}

bool router_is_at_work(const struct router *router)
{
    return router->channels_at_work != 0;
}

struct node_stats router_node_stats(const struct router *router)
{
    return (struct node_stats){(int64_t)router->channel_count, (int64_t)router->subscription_count,
                               (int64_t)machine_resident_bytes()};
}

struct backpressure *router_backpressure(struct router *router)
{
    return &router->backpressure;
}
