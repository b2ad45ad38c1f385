#include "daemon/cluster/router/dispatch.h"

#include "daemon/cluster/router/credits.h"
#include "daemon/cluster/router/replies.h"
#include "daemon/cluster/router/report.h"
#include "daemon/cluster/router/tags.h"

/* A client's next command waits while this much is on its way to the owners, or is owed. */
enum { KEPT_BYTES_MAX = 4 * 1024 * 1024, OWED_BYTES_MAX = 512 * 1024 };

static bool send_to_owners(struct downstream *downstream, const struct request *request,
                           struct error *err)
{
    struct router *router = downstream->router;
    if (request->verb != VERB_UNSUB && !router_has_database(router))
        return error_set(err, ERROR_UNAVAILABLE,
                         "this node cannot reach the database; try again, here or at another node");
    struct owed owed = {FROM_ONE_SHARD, .verb = request->verb};
    if (request->queue.size && !request->queue_is_prefix) {
        owed.number = shard_of(request->queue, router->shard_count);
        upstream_send(upstream_for(downstream, owed.number), request);
        if (command_specs[request->verb].is_long_poll)
            downstream->polling = downstream->upstreams[owed.number];
    } else {
        if (command_specs[request->verb].shape == SHAPE_PATTERN &&
            !credits_subscribe(downstream, request, err))
            return false;
        for (uint32_t shard = 0; shard < router->shard_count; shard++)
            upstream_send(upstream_for(downstream, shard), request);
        router->budget.steps = 0;
        owed.source = FROM_ALL_SHARDS;
        owed.number = (uint32_t)request_number(request, OPTION_LIMIT, PAGE_SIZE_DEFAULT);
    }
    replies_expect(downstream, owed, TEXT(""));
    return true;
}

/* Any command would do. */
void dispatch_interrupt(struct downstream *downstream)
{
    struct upstream *upstream = g_steal_pointer(&downstream->polling);
    if (!upstream || !buffer_size(&upstream->requests))
        return;
    upstream_send(upstream, &(struct request){.verb = VERB_PING});
    replies_expect(downstream, (struct owed){FOR_NOBODY, VERB_PING, .number = upstream->shard},
                   TEXT(""));
}

enum step dispatch(struct downstream *downstream, const struct request *request)
{
    dispatch_interrupt(downstream);
    struct router *router = downstream->router;
    size_t kept_max = backpressure_is_on(&router->sessions.backpressure) ? 0 : KEPT_BYTES_MAX;
    if (downstream->kept_bytes > kept_max || buffer_size(&downstream->owed) > OWED_BYTES_MAX)
        return STEP_WAIT;

    enum command_route route = command_specs[request->verb].route;
    struct buffer data = {0};
    struct error err;
    if (route == ROUTE_TAGS) {
        tags_split(downstream, request, &data);
        replies_expect(downstream, (struct owed){FROM_TAGS, .verb = request->verb},
                       buffer_text(&data));
    } else if (route == ROUTE_NODE || !send_to_owners(downstream, request, &err)) {
        /* This node answers, once it owes nothing else. */
        if (buffer_size(&downstream->owed))
            return STEP_WAIT;
        if (route == ROUTE_NODE)
            report_cluster(router, &data);
        struct result result = route == ROUTE_NODE
                                   ? (struct result){.data = buffer_text(&data), .source = &data}
                                   : result_of_error(&err);
        result.verb = request->verb;
        session_complete(downstream->session, &result);
        router->budget.steps = 0;
    }
    buffer_deinit(&data);
    return STEP_DONE;
}
