#include "tests/chaos/consumers.h"

#include "tests/support/wire.h"

#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    TURN_DOWN_ONE_IN = 13,
    REDIAL_US = 100 * 1000,
    /* So that some deliveries are under way at any fault. */
    WORK_US = 5 * 1000,
    REQUEST_LINE_BYTES_MAX = 512,
};

static bool accepts_next(struct consumers *consumers)
{
    return ++consumers->arrivals % TURN_DOWN_ONE_IN != 0;
}

static void answer_job(struct consumers *consumers, struct wire *wire, const struct wire_job *job)
{
    bool accepts = accepts_next(consumers);
    /* A job may have been read during the wait for an earlier answer. */
    struct arrival arrival = {.at_us = job->received_us + consumers->wall_less_steady_us,
                              .due_ms = job->due_ms,
                              .acked_us = accepts ? wall_now_us() : 0};
    struct trace *trace = NULL;
    unsigned place =
        history_add_arrival(consumers->history, job->queue, job->id, job->payload, arrival, &trace);
    wire_send(wire, accepts ? "ACK %ld" : "NACK %ld 50ms", job->tag);
    const char *reply = wire_reply_or_end(wire);
    if (accepts && reply && g_str_equal(reply, "OK")) {
        g_mutex_lock(&consumers->history->lock);
        trace_arrival(trace, place)->confirmed_us = wall_now_us();
        g_mutex_unlock(&consumers->history->lock);
    }
}

static void *subscribe(void *context)
{
    const struct subscriber *subscriber = context;
    struct consumers *consumers = subscriber->all;
    for (; !consumers->should_stop; pass_time_until(steady_now_us() + REDIAL_US)) {
        struct wire *wire = wire_try_open(consumers->ports[consumers->dials++ % CHAOS_NODES]);
        if (!wire)
            continue;
        wire_send(wire, "SUB %s prefetch=8", subscriber->queue);
        const char *reply = wire_reply_or_end(wire);
        bool is_subscribed = reply && g_str_equal(reply, "OK");
        for (const struct wire_job *job; is_subscribed && (job = wire_job_by(wire, INT64_MAX));)
            answer_job(consumers, wire, job);
        wire_close(wire);
    }
    return NULL;
}

/* By header name, with "body" added; NULL when the connection has ended. */
static GHashTable *read_request(FILE *input)
{
    g_autoptr(GHashTable) request = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    char line[REQUEST_LINE_BYTES_MAX] = "";
    while (fgets(line, sizeof line, input) && *g_strchomp(line)) {
        const char *colon = strstr(line, ": ");
        if (colon)
            g_hash_table_insert(request, g_ascii_strdown(line, colon - line), g_strdup(colon + 2));
    }
    size_t size = g_ascii_strtoull(g_hash_table_lookup(request, "content-length") ?: "", NULL, 10);
    if (!size || size >= sizeof line || fread(line, size, 1, input) != 1)
        return NULL;
    g_hash_table_insert(request, g_strdup("body"), g_strndup(line, size));
    return g_steal_pointer(&request);
}

static int64_t due_ms_of(GHashTable *request)
{
    return g_ascii_strtoll(g_hash_table_lookup(request, "delayq-due"), NULL, 10);
}

static void receive_webhooks(void *context, int socket)
{
    struct consumers *consumers = context;
    FILE *input = fdopen(dup(socket), "r");
    for (GHashTable *request; (request = read_request(input)); g_hash_table_unref(request)) {
        bool accepts = accepts_next(consumers);
        struct arrival arrival = {
            .at_us = wall_now_us(),
            .due_ms = due_ms_of(request),
            .acked_us = accepts ? wall_now_us() : 0,
            .webhook_id = g_quark_from_string(g_hash_table_lookup(request, "webhook-id"))};
        struct trace *trace = NULL;
        history_add_arrival(consumers->history, g_hash_table_lookup(request, "delayq-queue"),
                            g_hash_table_lookup(request, "delayq-id"),
                            g_hash_table_lookup(request, "body"), arrival, &trace);
        pass_time_until(steady_now_us() + WORK_US);
        dprintf(socket, "HTTP/1.1 %s\r\nContent-Length: 0\r\n\r\n", accepts ? "200 OK" : "500 No");
    }
    fclose(input);
}

void consumers_start(struct consumers *consumers, struct history *history, const int *ports)
{
    int64_t steady_us = steady_now_us();
    *consumers = (struct consumers){
        .history = history, .ports = ports, .wall_less_steady_us = wall_now_us() - steady_us + 1};
    acceptor_start(&consumers->receiver, receive_webhooks, consumers);
    struct wire *wire = wire_open(ports[0]);
    for (int shard = 0; shard < CHAOS_SHARDS; shard++) {
        const char *quick = "backoff=50ms max-backoff=100ms";
        wire_await(wire, "OK *", "QUEUE %s %s", queue_in_shard(QUEUE_ORDERED, shard), quick);
        wire_await(wire, "OK *", "QUEUE %s %s", queue_in_shard(QUEUE_SHARED, shard), quick);
        wire_await(wire, "OK *", "QUEUE %s %s url=http://127.0.0.1:%d/",
                   queue_in_shard(QUEUE_HOOKED, shard), quick, consumers->receiver.port);
    }
    wire_close(wire);
    for (int at = 0; at < SUBSCRIBERS; at++) {
        struct subscriber *subscriber = &consumers->subscribers[at];
        subscriber->all = consumers;
        subscriber->queue =
            at < CHAOS_SHARDS ? queue_in_shard(QUEUE_ORDERED, at) : SHARED_QUEUES "*";
        subscriber->thread = g_thread_new("subscriber", subscribe, subscriber);
    }
}

void consumers_stop(struct consumers *consumers)
{
    consumers->should_stop = true;
    for (int at = 0; at < SUBSCRIBERS; at++)
        g_thread_join(consumers->subscribers[at].thread);
    acceptor_stop(&consumers->receiver);
}
