/* Sets the parts up, and turns the loop. */

#include "daemon/io/server.h"

#include "daemon/cluster/cluster.h"
#include "daemon/folder/folder.h"
#include "daemon/http/http.h"
#include "daemon/io/alarm.h"
#include "daemon/io/connections.h"
#include "daemon/io/descriptors.h"
#include "daemon/io/manager.h"
#include "daemon/io/reload.h"
#include "daemon/io/standby.h"
#include "daemon/machine/machine.h"
#include "daemon/machine/slices.h"
#include "daemon/service/single.h"

#include <errno.h>
#include <signal.h>

enum {
    /* After the grace of a stop, the time for writing down what was cut off. */
    LAST_SYNC_US = 5 * 1000 * 1000,
    LAST_SEND_US = 100 * 1000,
};

static const int watched_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct server {
    const struct options *options;
    struct manager manager;
    struct credentials credentials;
    struct keyring keyring;
    struct network network;
    struct event *watches[G_N_ELEMENTS(watched_signals)];
    struct alarm alarm;
    struct standby *standby;
    struct folder folder;
    struct ports ports;
    struct descriptor_budget descriptors;
    struct webhook_pool *webhooks;
    struct service *service;
    struct connections connections;
    struct http_setup http;
    struct reload *reload;
    bool is_replaying, has_cut_off;
    sigset_t deferred_signals; /* that came during the replay */
    int64_t grace_ends_us;     /* NEVER until a stop */
};

static bool serve_ports(struct server *server, enum port_kind kind)
{
    struct front_end front_end = kind == PORT_HTTP ? http_front_end(&server->http)
                                                   : front_end_for_text(server->service->sessions);
    for (size_t i = 0; i < server->ports.count; i++) {
        const struct client_port *each = &server->ports.items[i];
        if (each->kind == kind && each->port.fd >= 0 &&
            !connections_listen(&server->connections, kind, front_end, &each->port))
            return false;
    }
    return true;
}

static void start_stop(struct server *server, int signal_number, int64_t now)
{
    log_write(LOG_LEVEL_INFO, "stopping on SIG%s", sigabbrev_np(signal_number));
    manager_stopping(server->options->stop_grace_us + LAST_SEND_US + LAST_SYNC_US);
    server->grace_ends_us = now + server->options->stop_grace_us;
    reload_cancel(server->reload);
    server->http.is_stopping = true;
    connections_stop(&server->connections);
    ports_close_for_stop(&server->ports);
    serve_ports(server, PORT_HTTP);
    server->service->stop(server->service);
}

/* While a node waits for its database. */
static void interrupt_start(struct server *server, int signal_number, int64_t now)
{
    if (signal_number == SIGHUP) {
        log_write(LOG_LEVEL_WARNING, "cannot reload before the start is over; send SIGHUP then");
        return;
    }
    server->grace_ends_us = now;
    event_base_loopbreak(server->network.base);
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    (void)what;
    struct server *server = context;
    int64_t now = machine_read_clocks().uptime_us;
    bool is_stopping = server->grace_ends_us != NEVER;
    if (server->is_replaying) {
        sigaddset(&server->deferred_signals, number);
    } else if (!server->service) {
        interrupt_start(server, number, now);
    } else if (number == SIGHUP) {
        if (!is_stopping)
            reload_start(server->reload);
    } else if (!is_stopping) {
        start_stop(server, number, now);
    } else {
        /* Asked twice: cut the grace short. */
        server->grace_ends_us = MIN(now, server->grace_ends_us);
    }
}

static void on_reloaded(void *context, const struct options *options)
{
    struct server *server = context;
    server->service->refresh(server->service);
    server->http.hosts = options->http_hosts;
}

static bool fail(const char *what, const char *subject, const char *cause)
{
    log_write(LOG_LEVEL_ERROR, "cannot %s%s: %s", what, subject, cause);
    return false;
}

static bool fail_as(const struct error *err)
{
    log_write(LOG_LEVEL_ERROR, "%s", err->message);
    return false;
}

static void await_events(struct server *server, int64_t work_at, int64_t stop_at)
{
    bool sleeps = work_at != LONG_AGO && alarm_set(&server->alarm, MIN(work_at, stop_at));
    event_base_loop(server->network.base, sleeps ? EVLOOP_ONCE : EVLOOP_ONCE | EVLOOP_NONBLOCK);
}

static void turn_as_standby(void *context)
{
    struct server *server = context;
    await_events(server, server->service ? server->service->turn(server->service) : NEVER, NEVER);
}

static void run_beside_loop(void *context, const struct blocking_task *task)
{
    struct server *server = context;
    server->is_replaying = true;
    standby_run_task(server->standby, task);
    server->is_replaying = false;
    for (size_t i = 0; i < G_N_ELEMENTS(watched_signals); i++)
        if (sigismember(&server->deferred_signals, watched_signals[i]))
            raise(watched_signals[i]);
}

static bool open_loop(struct server *server)
{
    struct event_base *base = server->network.base = event_base_new();
    if (!base || !alarm_init(&server->alarm, base))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(watched_signals); i++) {
        server->watches[i] = evsignal_new(base, watched_signals[i], on_signal, server);
        if (!server->watches[i] || event_add(server->watches[i], NULL) != 0)
            return false;
    }
    server->keyring = tokens_keyring(&server->credentials.tokens);
    server->network.keyring = &server->keyring;
    server->network.tls = &server->credentials.tls;
    server->network.handshakes = handshakes_create(base, server->network.tls);
    return server->network.handshakes != NULL;
}

static bool open_service(struct server *server)
{
    const struct options *options = server->options;
    struct error err;
    if (options->postgres && !cluster_prepare(options, server->network.base, &err))
        return fail("join the cluster", "", err.message);
    struct webhook_budget budget = webhook_budget_of(
        &options->webhooks, server->descriptors.webhooks, memory_limit_of(options));
    server->webhooks = webhook_pool_create(&options->webhooks, budget, options->data, &err);
    if (!server->webhooks)
        return fail("set up webhooks", "", err.message);
    struct service_setup setup = {
        .options = options,
        .base = server->network.base,
        .folder = &server->folder,
        .webhooks = server->webhooks,
        .journal_files_max = server->descriptors.journal_files,
        .run_beside_loop = run_beside_loop,
        .server = server,
    };
    if (options->postgres) {
        server->service = cluster_create(&setup, &server->network, &err);
        return server->service || fail("join the cluster", "", err.message);
    }
    server->service = single_create(&setup, &err);
    return server->service || fail("open the data folder ", options->data, err.message);
}

/* Probes are answered from here on. Other requests wait for the service. */
static bool open_http(struct server *server)
{
    server->http = (struct http_setup){.base = server->network.base,
                                       .payload_bytes_max = (size_t)server->options->max_payload,
                                       .hosts = server->options->http_hosts};
    connections_init(&server->connections, &server->network, server->descriptors.clients);
    return serve_ports(server, PORT_HTTP);
}

static bool await_reloads(struct server *server)
{
    server->reload = reload_create(&(struct reload_setup){
        .base = server->network.base,
        .started_with = server->options,
        .ports = &server->ports,
        .credentials = &server->credentials,
        .webhooks = server->webhooks,
        .reloaded = on_reloaded,
        .context = server,
    });
    return server->reload != NULL;
}

static bool open_server(struct server *server)
{
    const struct options *options = server->options;
    struct error err;
    manager_init(&server->manager);
    if (!open_loop(server))
        return fail("set up the loop", "", strerror(errno));
    if (!credentials_init(&server->credentials, options, &err) ||
        !credentials_suffice_for(&server->credentials, options, &err))
        return fail_as(&err);
    if (!folder_open(&server->folder, options->data, SEGMENT_BYTES_MAX, &err))
        return fail("open the data folder ", options->data, err.message);
    if (!ports_init(&server->ports, options, &server->credentials, &err))
        return fail_as(&err);
    server->descriptors =
        descriptors_divide(options, &server->ports, server->credentials.tls.server != NULL);
    server->standby = standby_create(server->network.base, turn_as_standby, server);
    if (!server->standby)
        return fail("start a thread", "", strerror(errno));
    if (!open_http(server))
        return fail("start serving", "", strerror(errno));
    if (!open_service(server))
        return false;
    server->http.service = server->service;
    server->http.sessions = server->service->sessions;
    connections_resume(&server->connections);
    if (!serve_ports(server, PORT_PROTOCOL) || !await_reloads(server) ||
        !manager_ready(&server->manager, server->network.base))
        return fail("start serving", "", strerror(errno));
    ports_announce(&server->ports);
    return true;
}

static void close_server(struct server *server)
{
    connections_deinit(&server->connections);
    ports_deinit(&server->ports);
    if (server->service)
        server->service->destroy(server->service);
    reload_destroy(server->reload);
    webhook_pool_destroy(server->webhooks);
    folder_close(&server->folder);
    if (server->network.handshakes)
        handshakes_destroy(server->network.handshakes);
    credentials_deinit(&server->credentials);
    manager_deinit(&server->manager);
    for (size_t i = 0; i < G_N_ELEMENTS(watched_signals); i++)
        if (server->watches[i])
            event_free(server->watches[i]);
    standby_destroy(server->standby);
    alarm_deinit(&server->alarm);
    if (server->network.base)
        event_base_free(server->network.base);
}

static bool has_clients(const struct server *server)
{
    return !list_is_empty(&server->connections.all);
}

/* When a stop has next to be looked at; LONG_AGO when it is over. */
static int64_t advance_stop(struct server *server)
{
    struct service *service = server->service;
    int64_t now = machine_read_clocks().uptime_us;
    if (service->has_stopped(service)) {
        server->http.has_stopped = true;
        connections_stop(&server->connections);
        if (!has_clients(server))
            return LONG_AGO;
    }
    if (now < server->grace_ends_us)
        return server->grace_ends_us;
    if (!server->has_cut_off) {
        server->has_cut_off = true;
        service->cut_off(service);
        return now;
    }
    int64_t end = server->grace_ends_us + LAST_SEND_US;
    if (now < end)
        return end;
    if (has_clients(server)) {
        connections_close_all(&server->connections);
        return now;
    }
    return now < end + LAST_SYNC_US ? end + LAST_SYNC_US : LONG_AGO;
}

static bool serve(struct server *server)
{
    struct service *service = server->service;
    for (;;) {
        int64_t work_at = service->turn(service);
        struct blocking_task task;
        if (service->take_blocking_task && service->take_blocking_task(service, &task)) {
            standby_run_task(server->standby, &task);
            task.finish(task.context);
            work_at = LONG_AGO;
        }
        if (service->has_failed(service))
            return false;
        int64_t stop_at = server->grace_ends_us == NEVER ? NEVER : advance_stop(server);
        if (stop_at == LONG_AGO)
            return true;
        await_events(server, work_at, stop_at);
    }
}

bool server_run(const struct options *options)
{
    struct server server = {
        .options = options, .folder = {.fd = -1, .lock_fd = -1}, .grace_ends_us = NEVER};
    sigemptyset(&server.deferred_signals);
    machine_keep_threads_small();
    machine_ask_for_short_slices();
    bool stopped_cleanly = open_server(&server) ? serve(&server) : server.grace_ends_us != NEVER;
    close_server(&server);
    if (stopped_cleanly)
        log_write(LOG_LEVEL_INFO, "stopped");
    return stopped_cleanly;
}
