/* All engines share one pool of webhook threads, and a call can outlive its engine. */

#include "daemon/cluster/host/internal.h"

struct call {
    struct list in_list;
    struct engine *engine; /* NULL for an orphan */
    void *ticket;
};

static const struct courier *pool_of(void *shard)
{
    return &((struct shard *)shard)->host->courier;
}

static bool check_url(void *shard, struct text url, char origin[ORIGIN_BYTES_MAX],
                      struct refusal *refusal)
{
    return pool_of(shard)->check_url(pool_of(shard)->context, url, origin, refusal);
}

static void show_url(void *shard, struct text url, struct buffer *out)
{
    pool_of(shard)->show_url(pool_of(shard)->context, url, out);
}

static uint32_t concurrency(void *shard, struct text endpoint)
{
    return pool_of(shard)->concurrency(pool_of(shard)->context, endpoint);
}

static bool send_call(void *context, const struct webhook_call *request)
{
    struct shard *shard = context;
    struct call *call = g_new(struct call, 1);
    *call = (struct call){.engine = shard->engine, .ticket = request->ticket};
    struct webhook_call wrapped = *request;
    wrapped.ticket = call;
    if (!pool_of(shard)->send(pool_of(shard)->context, &wrapped)) {
        g_free(call);
        return false;
    }
    list_append(&shard->calls, &call->in_list);
    return true;
}

struct courier calls_courier(struct shard *shard)
{
    return (struct courier){.context = shard,
                            .check_url = check_url,
                            .show_url = show_url,
                            .concurrency = concurrency,
                            .send = send_call};
}

static void finish_call(void *context, void *ticket, const struct webhook_outcome *outcome)
{
    (void)context;
    struct call *call = ticket;
    if (call->engine)
        engine_webhook_finished(call->engine, call->ticket, outcome);
    list_remove(&call->in_list);
    g_free(call);
}

void host_collect_webhooks(struct host *host)
{
    webhook_pool_collect(host->service->webhooks, finish_call, NULL);
}

void calls_orphan(struct shard *shard)
{
    LIST_EACH (node, &shard->calls)
        OWNER(node, struct call, in_list)->engine = NULL;
    list_splice(&shard->host->orphaned_calls, &shard->calls);
}

void calls_free_orphans(struct host *host)
{
    for (struct list *node; (node = list_pop(&host->orphaned_calls));)
        g_free(OWNER(node, struct call, in_list));
}
