/* Sets the parts up, and turns the loop. */

#include "daemon/io/server.h"

#include "daemon/folder/local.h"
#include "daemon/io/alarm.h"
#include "daemon/io/listener.h"
#include "daemon/io/machine.h"
#include "daemon/webhook/pool.h"

#include <errno.h>
#include <signal.h>
#include <sodium.h>

enum {
    /* The engine works this long before sockets are looked at again. */
    TURN_US = 100,
    /* After the grace of a stop, the time for writing down what was cut off. */
    LAST_SYNC_US = 5 * 1000 * 1000,
    LAST_SEND_US = 100 * 1000,
};

enum watch { WATCH_TERM, WATCH_INT, WATCH_STORAGE, WATCH_WEBHOOKS, WATCH_COUNT };

struct server {
    const struct options *options;
    struct event_base *base;
    struct event *watches[WATCH_COUNT];
    struct alarm alarm;
    struct local_storage local;
    struct webhook_pool *webhooks;
    struct engine *engine;
    struct connections connections;
    struct listener listener;
    int64_t uptime_us;
    int64_t grace_ends_us; /* NEVER until a stop */
};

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
    listener_deinit(&server->listener);
    engine_stop(server->engine);
}

/* The turn that follows each wake-up does the rest. */
static void on_storage(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    (void)context;
}

static void finish_webhook(void *engine, void *ticket, const struct webhook_outcome *outcome)
{
    engine_webhook_finished(engine, ticket, outcome);
}

static void on_webhooks(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct server *server = context;
    engine_set_time(server->engine, machine_read_clocks());
    webhook_pool_collect(server->webhooks, finish_webhook, server->engine);
}

static bool watch(struct server *server, enum watch name, int fd, short what,
                  event_callback_fn callback)
{
    server->watches[name] =
        event_new(server->base, fd, (short)(what | EV_PERSIST), callback, server);
    return server->watches[name] && event_add(server->watches[name], NULL) == 0;
}

static bool start_engine(struct server *server, struct refusal *refusal)
{
    struct engine_setup setup = {
        .storage = &server->local.storage,
        .courier = webhook_pool_courier(server->webhooks),
        .payload_bytes_max = (size_t)server->options->max_payload,
        .transfers_max = (uint32_t)server->options->webhooks.transfers_max,
        .log = log_write,
        .resident_bytes = machine_resident_bytes,
    };
    randombytes_buf(&setup.seed, sizeof setup.seed);
    machine_boot_id(setup.boot_id);
    server->engine = server->connections.engine = engine_create(&setup, refusal);
    if (!server->engine)
        return false;
    engine_start(server->engine, machine_read_clocks());
    return true;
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

    if (!local_storage_init(&server->local, options->data, &refusal))
        return fail("open the data folder ", options->data, refusal.message);
    if (!listener_init(&server->listener, &server->connections, options->listen, &refusal))
        return fail("listen on ", options->listen, refusal.message);
    server->webhooks = webhook_pool_create(&options->webhooks, options->data, &refusal);
    if (!server->webhooks)
        return fail("set up webhooks", "", refusal.message);
    if (!start_engine(server, &refusal))
        return fail("open the data folder ", options->data, refusal.message);
    if (!watch(server, WATCH_STORAGE, workers_fd(server->local.workers), EV_READ | EV_ET,
               on_storage) ||
        !watch(server, WATCH_WEBHOOKS, webhook_pool_fd(server->webhooks), EV_READ, on_webhooks))
        return fail("set up the loop", "", strerror(errno));

    log_write(LOG_LEVEL_INFO,
              "delayqd " DELAYQ_VERSION " has %llu jobs in %s, and is listening on %s",
              (unsigned long long)engine_job_count(server->engine), options->data,
              server->listener.address);
    return true;
}

static void close_server(struct server *server)
{
    listener_deinit(&server->listener);
    connections_close_all(&server->connections);
    for (int name = 0; name < WATCH_COUNT; name++)
        if (server->watches[name])
            event_free(server->watches[name]);
    if (server->webhooks)
        webhook_pool_destroy(server->webhooks);
    if (server->engine)
        engine_destroy(server->engine);
    if (server->local.storage.replay)
        local_storage_deinit(&server->local);
    alarm_deinit(&server->alarm);
    if (server->base)
        event_base_free(server->base);
}

/* True if there is more to do at once. */
static bool turn(struct server *server)
{
    struct reading reading = machine_read_clocks();
    int64_t until = reading.uptime_us + TURN_US;
    bool is_busy = false;
    for (;;) {
        engine_set_time(server->engine, reading);
        is_busy = engine_run(server->engine);
        if (!is_busy || (reading = machine_read_clocks()).uptime_us >= until)
            break;
    }
    server->uptime_us = reading.uptime_us;
    engine_commit(server->engine);
    webhook_pool_flush(server->webhooks);
    connections_flush(&server->connections);
    return engine_has_work(server->engine) || is_busy;
}

/* When a stop has next to be looked at; LONG_AGO when it is over. */
static int64_t advance_stop(struct server *server)
{
    bool has_stopped = engine_has_stopped(server->engine);
    if (has_stopped && !server->connections.count)
        return LONG_AGO;
    if (server->uptime_us < server->grace_ends_us)
        return server->grace_ends_us;
    if (event_pending(server->watches[WATCH_WEBHOOKS], EV_READ, NULL)) {
        event_del(server->watches[WATCH_WEBHOOKS]);
        engine_forget_calls(server->engine);
        return server->uptime_us;
    }
    int64_t end = server->grace_ends_us + LAST_SEND_US;
    if (server->uptime_us < end)
        return end;
    connections_close_all(&server->connections);
    end += LAST_SYNC_US;
    if (engine_has_work(server->engine))
        return server->uptime_us < end ? server->uptime_us : LONG_AGO;
    return has_stopped || server->uptime_us >= end ? LONG_AGO : end;
}

static bool serve(struct server *server)
{
    for (;;) {
        bool is_busy = turn(server);
        if (engine_failure(server->engine)) {
            log_write(LOG_LEVEL_ERROR,
                      "cannot write to the data folder %s: %s; stopping, so that a restart goes on "
                      "from what is on disk",
                      server->options->data, strerror(engine_failure(server->engine)));
            return false;
        }
        int64_t stop_at = server->grace_ends_us == NEVER ? NEVER : advance_stop(server);
        if (stop_at == LONG_AGO)
            return true;
        if (!is_busy) {
            int64_t work_at = engine_next_uptime(server->engine);
            alarm_set(&server->alarm, work_at < stop_at ? work_at : stop_at);
        }
        event_base_loop(server->base, is_busy ? EVLOOP_ONCE | EVLOOP_NONBLOCK : EVLOOP_ONCE);
    }
}

bool server_run(const struct options *options)
{
    struct server server = {.options = options, .grace_ends_us = NEVER};
    bool stopped_cleanly = open_server(&server) && serve(&server);
    close_server(&server);
    if (stopped_cleanly)
        log_write(LOG_LEVEL_INFO, "stopped");
    return stopped_cleanly;
}
