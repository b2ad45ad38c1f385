/* A node: a router for its clients, a host for its shards, links between the two and to other
 * nodes, and the threads that talk to the database. */

#include "daemon/cluster/cluster.h"

#include "daemon/cluster/database/wait.h"
#include "daemon/cluster/host/host.h"
#include "daemon/cluster/links/node_port.h"
#include "daemon/cluster/router/report.h"
#include "daemon/cluster/router/router.h"
#include "daemon/cluster/router/upstream.h"
#include "daemon/cluster/shards/vacuum.h"
#include "daemon/machine/machine.h"
#include "daemon/net/own_host.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    /* After it has resigned, a node waits this long for the others to hang up, so that none is left
     * in doubt about a command. */
    LINGER_US = 500 * 1000,
    IDLE_TURNS_PER_LEASE = 12,
};

struct node {
    struct service service;
    struct service_setup setup;
    struct cluster_config config;
    struct database_target target;
    struct database database, history_database;
    GThreadPool *calls;
    struct node_port node_port;
    int notify_fd;
    struct event *notified, *webhooks_finished;
    struct heartbeat *heartbeat;
    struct node_status status;
    struct writer *writer;
    struct vacuum *vacuum;
    struct host *host;
    struct router router;
    struct links links;
    bool is_stopping;
    int64_t resigned_us; /* 0 until then */
};

static struct node *node_of(const struct service *service)
{
    return (struct node *)service;
}

static void follow_status(struct node *node)
{
    host_follow_plan(node->host);
    vacuum_follow_status(node->vacuum, &node->status);
    router_follow_membership(&node->router);
    g_autofree int64_t *lags = g_new(int64_t, node->config.shard_count);
    host_measure_lags(node->host, lags);
    struct node_stats stats = report_own_stats(&node->router);
    heartbeat_report(node->heartbeat, node_stats_encode(&stats, lags, node->config.shard_count));
}

static void advance_stop(struct node *node, int64_t now_us)
{
    if (node->router.sessions.unfinished_count)
        return;
    host_give_up(node->host, GIVING_UP_UNWANTED);
    if (!host_is_empty(node->host))
        return;
    host_give_up(node->host, GIVING_UP_ALL);
    heartbeat_resign(node->heartbeat);
    if (node->status.has_resigned && !node->resigned_us)
        node->resigned_us = now_us;
}

static int64_t turn(struct service *service)
{
    struct node *node = node_of(service);
    if (heartbeat_update(node->heartbeat, &node->status))
        follow_status(node);
    int64_t now_us = machine_read_clocks().uptime_us;
    int64_t until_us = now_us + TURN_US;
    bool is_busy = false;
    do {
        router_run(&node->router, now_us);
        links_deliver(&node->links);
        is_busy = host_run(node->host, now_us);
        links_deliver(&node->links);
        is_busy =
            router_run(&node->router, now_us) || is_busy || links_have_local_frames(&node->links);
    } while (is_busy && (now_us = machine_read_clocks().uptime_us) < until_us);

    int64_t next_us = host_commit(node->host);
    sessions_notify(service->sessions);
    if (node->is_stopping)
        advance_stop(node, now_us);
    links_flush(&node->links, now_us);
    if (is_busy || links_have_local_frames(&node->links) || host_has_work(node->host))
        return LONG_AGO;
    next_us = MIN(next_us, router_next_uptime(&node->router));
    return MIN(next_us, now_us + node->setup.options->cluster_lease_us / IDLE_TURNS_PER_LEASE);
}

static const char *why_unready(const struct service *service)
{
    return router_has_database(&node_of(service)->router) ? NULL
                                                          : "this node cannot reach the database";
}

/* A sum over all shards would fall by a part whenever one changes hands. */
static void keep_own_counters(const struct service *service, struct text queue, struct stats *stats)
{
    const struct node *node = node_of(service);
    if (queue.size && host_serves(node->host, shard_of(queue, node->config.shard_count)))
        return;
    struct stats own = host_counters(node->host);
    for (enum stat_name name = 0; name < STAT_COUNT; name++)
        if (stat_is_counter(name))
            stats->values[name] = queue.size ? STAT_NULL : own.values[name];
}

static void refresh(struct service *service)
{
    sessions_refresh(service->sessions);
    host_refresh(node_of(service)->host);
}

static void stop(struct service *service)
{
    struct node *node = node_of(service);
    node->is_stopping = true;
    heartbeat_retire(node->heartbeat);
    router_stop(&node->router);
}

static void cut_off(struct service *service)
{
    sessions_stop(service->sessions, true);
    host_give_up(node_of(service)->host, GIVING_UP_ALL);
}

static bool has_stopped(const struct service *service)
{
    const struct node *node = node_of(service);
    return node->resigned_us && (!links_have_callers(&node->links) ||
                                 machine_read_clocks().uptime_us > node->resigned_us + LINGER_US);
}

static bool has_failed(const struct service *service)
{
    if (!host_found_loss(node_of(service)->host))
        return false;
    log_write(LOG_LEVEL_ERROR,
              "the database has lost writes that it had confirmed, as when a standby that was not "
              "synchronous is promoted; stopping. A new start goes on from what it has");
    return true;
}

static void destroy(struct service *service)
{
    struct node *node = node_of(service);
    atomic_store(&node->database.is_closing, true);
    atomic_store(&node->history_database.is_closing, true);
    if (node->host)
        host_close_notifiers(node->host);
    links_deinit(&node->links);
    g_clear_pointer(&node->host, host_destroy);
    if (node->calls)
        g_thread_pool_free(node->calls, true, true);
    g_clear_pointer(&node->writer, writer_destroy);
    g_clear_pointer(&node->vacuum, vacuum_destroy);
    g_clear_pointer(&node->heartbeat, heartbeat_destroy);
    membership_release(node->status.membership);
    g_clear_pointer(&node->notified, event_free);
    g_clear_pointer(&node->webhooks_finished, event_free);
    if (node->notify_fd >= 0)
        close(node->notify_fd);
    port_close(&node->node_port.port);
    database_deinit(&node->database);
    database_deinit(&node->history_database);
    g_free(node);
}

static void on_wakeup(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct node *node = context;
    /* The other threads only need the loop to turn, which it does after any event. */
    if (fd != node->notify_fd)
        webhook_pool_collect(node->setup.webhooks, engine_webhook_finished);
}

static bool watch(struct node *node, struct event **event, int fd, short what, struct error *err)
{
    if (fd >= 0)
        *event = event_new(node->setup.base, fd, (short)(what | EV_PERSIST), on_wakeup, node);
    return (*event && event_add(*event, NULL) == 0) ||
           error_set(err, ERROR_IO, "%s", strerror(errno));
}

static bool open_port(struct node *node, struct error *err)
{
    g_autofree char *own_host = own_host_find(database_socket(&node->database));
    return node_port_open(&node->node_port, node->setup.options, own_host, err);
}

/* It may be tried again. */
static bool join(struct node *node, struct error *err)
{
    const struct options *options = node->setup.options;
    if (!schema_read_config(&node->database, &node->config, err) ||
        (node->node_port.port.fd < 0 && !open_port(node, err)))
        return false;
    struct heartbeat_setup setup = {
        .database = &node->target,
        .address = node->node_port.address,
        .lease_us = options->cluster_lease_us,
        .shard_count = node->config.shard_count,
        .takes_shards = options->cluster_role == CLUSTER_ROLE_FULL,
        .notify_fd = node->notify_fd,
    };
    node->heartbeat = heartbeat_create(&setup, err);
    return node->heartbeat && heartbeat_update(node->heartbeat, &node->status);
}

static bool start(struct node *node, const struct network *network, struct error *err)
{
    const struct options *options = node->setup.options;
    if (!watch(node, &node->notified, node->notify_fd, EV_READ | EV_ET, err) ||
        !watch(node, &node->webhooks_finished, webhook_pool_fd(node->setup.webhooks), EV_READ, err))
        return false;
    for (struct database_wait wait = {.base = node->setup.base}; !join(node, err);)
        if (!database_wait(&wait, &node->target, err))
            return false;
    schema_log_durability(&node->database);
    if (node->config.shard_count != options->shards)
        log_write(LOG_LEVEL_INFO, "the cluster has %u shards; --shards counts only for a new one",
                  node->config.shard_count);
    node->writer = writer_create(&node->target, node->notify_fd);
    node->vacuum = vacuum_create(&node->target);
    node->calls = replica_calls_create();
    struct replica_setup replicas = {
        .config = &node->config,
        .folder = options->data,
        .bytes_max = (uint64_t)options->max_disk,
        .database = &node->database,
        .writer = node->writer,
        .calls = node->calls,
        .history_database = &node->history_database,
        .heartbeat = node->heartbeat,
        .notify_fd = node->notify_fd,
    };
    node->host = host_create(&node->setup, &replicas, &node->status, &node->router.sessions);
    router_init(&node->router,
                &(struct router_setup){&node->links, &node->status, (size_t)options->max_payload,
                                       memory_limit_of(options)});
    node->links = (struct links){
        .network = network,
        .router = router_link_user(&node->router),
        .host = host_link_user(node->host),
        .key = node->config.link_key,
        .silence_us_max = options->cluster_lease_us,
    };
    return links_init(&node->links, &node->node_port.port, err);
}

struct service *cluster_create(const struct service_setup *setup, const struct network *network,
                               struct error *err)
{
    struct node *node = g_new0(struct node, 1);
    node->service = (struct service){
        .sessions = &node->router.sessions,
        .turn = turn,
        .why_unready = why_unready,
        .keep_own_counters = keep_own_counters,
        .refresh = refresh,
        .stop = stop,
        .cut_off = cut_off,
        .has_stopped = has_stopped,
        .has_failed = has_failed,
        .destroy = destroy,
    };
    node->setup = *setup;
    node->node_port.port.fd = -1;
    node->notify_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    node->target = database_target_of(setup->options->postgres, setup->options->cluster_lease_us);
    database_init(&node->database, &node->target);
    database_init(&node->history_database, &node->target);
    if (start(node, network, err))
        return &node->service;
    destroy(&node->service);
    return NULL;
}
