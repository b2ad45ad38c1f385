/* Sets the parts up, and turns the loop. */

#include "daemon/io/server.h"

#include "daemon/folder/folder.h"
#include "daemon/io/alarm.h"
#include "daemon/io/connections.h"
#include "daemon/machine/machine.h"
#include "daemon/net/listener.h"
#include "daemon/service/single.h"

#include <errno.h>
#include <signal.h>

enum {

    /* After the grace of a stop, the time for writing down what was cut off. */
    LAST_SYNC_US = 5 * 1000 * 1000,
    LAST_SEND_US = 100 * 1000,
};

enum watch { WATCH_TERM, WATCH_INT, WATCH_COUNT };

struct server {
    const struct options *options;
    struct event_base *base;
    struct event *watches[WATCH_COUNT];
    struct alarm alarm;
    struct folder folder;
    struct webhook_pool *webhooks;
    struct service *service;
    struct connections connections;
    struct tls tls;
    struct network network;
    struct port port;
    struct listener *listener;
    bool has_cut_off;
    int64_t grace_ends_us; /* NEVER until a stop */
};

static void stop_listening(struct server *server)
{
    listener_destroy(server->listener);
    server->listener = NULL;
    port_close(&server->port);
}

static void arrive(void *connections, struct stream stream)
{
    connections_add(connections, stream.fd);
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    (void)what;
    struct server *server = context;
    int64_t now = machine_read_clocks().uptime_us;
    if (server->grace_ends_us != NEVER) {
        /* Asked twice: cut the grace short. */
        server->grace_ends_us = now < server->grace_ends_us ? now : server->grace_ends_us;
        return;
    }
    log_write(LOG_LEVEL_INFO, "stopping on SIG%s", sigabbrev_np(number));
    server->grace_ends_us = now + server->options->stop_grace_us;
    stop_listening(server);
    server->service->stop(server->service);
}

static bool watch(struct server *server, enum watch name, int fd, short what,
                  event_callback_fn callback)
{
    server->watches[name] =
        event_new(server->base, fd, (short)(what | EV_PERSIST), callback, server);
    return server->watches[name] && event_add(server->watches[name], NULL) == 0;
}

/* Some descriptors are kept for the journal and for webhooks. */
static size_t connections_max(const struct options *options)
{
    uint64_t files = machine_raise_file_limit();
    uint64_t most = files - (files / 8 > 64 ? files / 8 : files / 2);
    return most < (uint64_t)options->max_connections ? most : (size_t)options->max_connections;
}

static bool fail(const char *what, const char *subject, const char *cause)
{
    log_write(LOG_LEVEL_ERROR, "cannot %s%s: %s", what, subject, cause);
    return false;
}

static bool open_server(struct server *server)
{
    const struct options *options = server->options;
    struct refusal refusal;
    server->base = event_base_new();
    if (!server->base || !alarm_init(&server->alarm, server->base) ||
        !watch(server, WATCH_TERM, SIGTERM, EV_SIGNAL, on_signal) ||
        !watch(server, WATCH_INT, SIGINT, EV_SIGNAL, on_signal))
        return fail("set up the loop", "", strerror(errno));
    server->connections =
        (struct connections){.base = server->base, .count_max = connections_max(options)};

    if (!folder_open(&server->folder, options->data, SEGMENT_BYTES_MAX, &refusal))
        return fail("open the data folder ", options->data, refusal.message);
    struct net_address address;
    net_address_parse(&address, text_of(options->listen.items[0]), &protocol_schemes);
    if (!port_bind(&server->port, &address, &refusal))
        return fail("listen on ", options->listen.items[0], refusal.message);
    server->network = (struct network){server->base, NULL, &server->tls,
                                       handshakes_create(server->base, &server->tls)};
    server->listener =
        listener_create(&server->network, &server->port, arrive, &server->connections);
    server->webhooks = webhook_pool_create(&options->webhooks, options->data, &refusal);
    if (!server->webhooks)
        return fail("set up webhooks", "", refusal.message);
    struct service_setup setup = {options, server->base, &server->folder, server->webhooks};
    server->service = server->connections.service = single_create(&setup, &refusal);
    if (!server->service)
        return fail("open the data folder ", options->data, refusal.message);

    log_write(LOG_LEVEL_INFO, "delayqd " DELAYQ_VERSION " is listening on %s", server->port.name);
    return true;
}

static void close_server(struct server *server)
{
    stop_listening(server);
    connections_close_all(&server->connections);
    for (int name = 0; name < WATCH_COUNT; name++)
        if (server->watches[name])
            event_free(server->watches[name]);
    if (server->service)
        server->service->destroy(server->service);
    if (server->webhooks)
        webhook_pool_destroy(server->webhooks);
    folder_close(&server->folder);
    if (server->network.handshakes)
        handshakes_destroy(server->network.handshakes);
    alarm_deinit(&server->alarm);
    if (server->base)
        event_base_free(server->base);
}

/* When a stop has next to be looked at; LONG_AGO when it is over. */
static int64_t advance_stop(struct server *server)
{
    struct service *service = server->service;
    int64_t now = machine_read_clocks().uptime_us;
    if (service->has_stopped(service) && !server->connections.count)
        return LONG_AGO;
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
    if (server->connections.count) {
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
        if (service->has_failed(service))
            return false;
        int64_t stop_at = server->grace_ends_us == NEVER ? NEVER : advance_stop(server);
        if (stop_at == LONG_AGO)
            return true;
        if (work_at != LONG_AGO)
            alarm_set(&server->alarm, work_at < stop_at ? work_at : stop_at);
        event_base_loop(server->base,
                        work_at == LONG_AGO ? EVLOOP_ONCE | EVLOOP_NONBLOCK : EVLOOP_ONCE);
    }
}

bool server_run(const struct options *options)
{
    struct server server = {.options = options,
                            .port.fd = -1,
                            .folder = {.fd = -1, .lock_fd = -1},
                            .grace_ends_us = NEVER};
    bool stopped_cleanly = open_server(&server) && serve(&server);
    close_server(&server);
    if (stopped_cleanly)
        log_write(LOG_LEVEL_INFO, "stopped");
    return stopped_cleanly;
}
