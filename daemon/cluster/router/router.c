#include "daemon/cluster/router/router.h"

#include "daemon/cluster/router/credits.h"
#include "daemon/cluster/router/dispatch.h"
#include "daemon/cluster/router/replies.h"
#include "daemon/engine/api/setup.h"
#include "daemon/machine/machine.h"

enum {
    /* Routing a command is less work than running it. */
    SESSION_SLICES = 4,
    DOWNSTREAMS_PER_SLICE = 64,
    RETRY_US = 10 * 1000,
};

static void *open_downstream(void *context, struct session *session)
{
    struct router *router = context;
    struct downstream *downstream = g_new(struct downstream, 1);
    *downstream = (struct downstream){.router = router, .session = session};
    list_append(&router->downstreams, &downstream->in_router);
    return downstream;
}

static void close_downstream(void *client, enum departure departure)
{
    struct downstream *downstream = client;
    if (departure == DEPARTURE_LOST && tag_map_count(&downstream->tags) > 1)
        departure = DEPARTURE_SHARED;
    credits_deinit(downstream);
    for (size_t shard = 0; downstream->upstreams && shard < downstream->router->shard_count;
         shard++)
        if (downstream->upstreams[shard])
            upstream_destroy(downstream->upstreams[shard], departure);
    g_free(downstream->upstreams);
    tag_map_deinit(&downstream->tags);
    buffer_deinit(&downstream->owed);
    list_remove(&downstream->in_router);
    list_remove(&downstream->turn);
    g_free(downstream);
}

static enum step execute(void *downstream, struct command *command)
{
    return dispatch(downstream, &command->request);
}

static void interrupt(void *downstream)
{
    dispatch_interrupt(downstream);
}

static void resume(void *client)
{
    struct downstream *downstream = client;
    if (!list_is_empty(&downstream->blocked_upstreams))
        downstream_wake(downstream);
}

static size_t jobs_held(const void *client)
{
    const struct downstream *downstream = client;
    return tag_map_count(&downstream->tags);
}

/* A shard gives a result only once it is durable. */
static uint64_t last_batch(const void *router)
{
    (void)router;
    return 0;
}

void router_init(struct router *router, const struct router_setup *setup)
{
    static const struct backend backend = {open_downstream, close_downstream, NULL,   NULL,
                                           execute,         interrupt,        resume, jobs_held,
                                           last_batch};
    router->setup = *setup;
    router->shard_count = setup->status->membership->shard_count;
    router->now_us = router->started_us = machine_read_clocks().uptime_us;
    router->sessions = (struct sessions){
        .backend = &backend,
        .context = router,
        .budget = &router->budget,
        .memory = &router->memory,
        .payload_bytes_max = setup->payload_bytes_max,
        .backpressure.bytes_max = memory_share(setup->memory_bytes_max),
        .log = log_write,
    };
}

static void lose_owner(struct upstream *upstream, bool nothing_ran)
{
    credits_forget(upstream);
    upstream_lose_owner(upstream, nothing_ran);
}

static void receive(void *router, struct link *link, void *end, const struct frame *frame)
{
    (void)router;
    (void)link;
    struct upstream *upstream = end;
    if (!upstream)
        return;
    if (frame->kind == FRAME_OUTPUT) {
        upstream_receive(upstream, frame->body);
    } else if (frame->kind == FRAME_ENDED) {
        tag_map_end(&upstream->downstream->tags, tag_source_of(upstream->shard, frame->number));
        if (upstream->downstream->is_held)
            downstream_wake(upstream->downstream);
    } else if (frame->kind == FRAME_CLOSED) {
        lose_owner(upstream, frame->number);
    } else {
        credits_receive(upstream, frame);
    }
}

static void lose(void *upstream)
{
    lose_owner(upstream, false);
}

struct link_user router_link_user(struct router *router)
{
    return (struct link_user){router, receive, lose};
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

static void run_downstream(struct downstream *downstream)
{
    for (struct list *node; (node = list_pop(&downstream->blocked_upstreams));)
        upstream_wake(OWNER(node, struct upstream, in_blocked));
    for (struct list *node; (node = list_pop(&downstream->changed_upstreams));)
        upstream_run(OWNER(node, struct upstream, in_changed));
    credits_run(downstream);
    list_remove(&downstream->turn);
    replies_run(downstream);
    session_set_kept_bytes(downstream->session, downstream->kept_bytes);
    session_wake(downstream->session);
}

static bool has_work(const struct router *router)
{
    return !list_is_empty(&router->runnable) || sessions_have_work(&router->sessions);
}

bool router_run(struct router *router, int64_t now_us)
{
    router->now_us = now_us;
    if (now_us >= router->retry_us && !list_is_empty(&router->unowned)) {
        router->retry_us = now_us + RETRY_US;
        for (struct list *node; (node = list_pop(&router->unowned));)
            upstream_wake(OWNER(node, struct upstream, in_unowned));
    }
    for (int slice = 0; slice < SESSION_SLICES && (!slice || sessions_have_work(&router->sessions));
         slice++)
        sessions_run(&router->sessions, now_us);
    struct list *node = NULL;
    for (int left = DOWNSTREAMS_PER_SLICE; left && (node = list_pop(&router->runnable)); left--)
        run_downstream(OWNER(node, struct downstream, turn));
    return has_work(router);
}

int64_t router_next_uptime(const struct router *router)
{
    if (has_work(router))
        return LONG_AGO;
    if (!list_is_empty(&router->unowned))
        return MAX(router->retry_us, router->now_us + 1);
    return sessions_next_uptime(&router->sessions);
}

void router_stop(struct router *router)
{
    sessions_stop(&router->sessions, false);
    LIST_EACH (node, &router->downstreams)
        downstream_wake(OWNER(node, struct downstream, in_router));
}
