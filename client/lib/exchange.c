#include "client/lib/exchange.h"

#include "client/lib/decode.h"
#include "protocol/names.h"

#include <stdarg.h>
#include <stdio.h>

/* More than the longest page of LIST or DUMP, with every byte escaped. */
enum { REPLY_BYTES_MAX = 256 * 1024 * 1024 };
enum { PUSH_EVERY_BYTES = 48 * 1024 };

struct pending {
    delayq_handler *handler;
    void *context;
    uint64_t size;
};

bool exchange_init(struct exchange *exchange, const struct delayq_options *options,
                   struct error *err)
{
    *exchange = (struct exchange){.timeout_ms = options->timeout_ms};
    snprintf(exchange->server, sizeof exchange->server, "%s", options->server);
    return connector_init(&exchange->connector, options, err);
}

void exchange_deinit(struct exchange *exchange)
{
    snprintf(exchange->failure, sizeof exchange->failure, "the client was destroyed");
    exchange->connector.token_refused = false;
    exchange_drop(exchange);
    connector_deinit(&exchange->connector);
}

__attribute__((format(printf, 2, 3))) static bool fail(struct exchange *exchange,
                                                       const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(exchange->failure, sizeof exchange->failure, format, arguments);
    va_end(arguments);
    return false;
}

size_t exchange_pending(const struct exchange *exchange)
{
    return buffer_size(&exchange->pending) / sizeof(struct pending);
}

void exchange_discard(struct exchange *exchange)
{
    exchange->output.end = exchange->output.start + (exchange->committed - exchange->written);
    exchange->output.failed = exchange->pending.failed = false;
}

bool exchange_commit(struct exchange *exchange, delayq_handler *handler, void *context)
{
    uint64_t end = exchange->written + buffer_size(&exchange->output);
    struct pending pending = {handler, context, end - exchange->committed};
    if (!exchange->output.failed)
        buffer_add(&exchange->pending, (struct text){(const char *)&pending, sizeof pending});
    if (exchange->output.failed || exchange->pending.failed) {
        exchange_discard(exchange);
        return false;
    }
    exchange->committed = end;
    return true;
}

static struct pending take_oldest(struct buffer *queue)
{
    struct pending oldest;
    memcpy(&oldest, queue->memory + queue->start, sizeof oldest);
    buffer_take(queue, sizeof oldest);
    return oldest;
}

/* Whether some of the oldest pending command has been sent. */
static bool is_in_flight(const struct exchange *exchange)
{
    return exchange->written > exchange->settled;
}

static bool fail_as_foreign(struct exchange *exchange, struct text line)
{
    return fail(exchange, "it does not answer as delayqd does, but with '%s'", EXCERPT(line));
}

static bool dispatch_reply(struct exchange *exchange, struct text line)
{
    struct delayq_reply reply;
    if (!decode_reply(line, &reply))
        return fail_as_foreign(exchange, line);
    if (!is_in_flight(exchange))
        return reply.status == DELAYQ_REFUSED ? fail(exchange, "%s", reply.message)
                                              : fail_as_foreign(exchange, line);
    struct pending oldest = take_oldest(&exchange->pending);
    exchange->settled += oldest.size;
    exchange->answered = true;
    exchange->unavailable = reply.status == DELAYQ_UNAVAILABLE;
    exchange->deadline_ms = 0;
    exchange->line = line;
    if (oldest.handler)
        oldest.handler(oldest.context, &reply);
    return true;
}

static bool dispatch_input(struct exchange *exchange, job_receiver *receiver, void *context)
{
    struct buffer *input = &exchange->input;
    while (buffer_size(input)) {
        char *start = input->memory + input->start;
        size_t held = buffer_size(input);
        char *end = memchr(start + exchange->scanned, '\n', held - exchange->scanned);
        exchange->scanned = end ? 0 : held;
        if (!end)
            return held <= REPLY_BYTES_MAX || fail_as_foreign(exchange, buffer_text(input));
        size_t used = (size_t)(end - start) + 1;
        struct text line = {start, used - 1 - (end > start && end[-1] == '\r')};

        if (text_starts_with(line, TEXT("JOB "))) {
            struct job_frame frame;
            if (!decode_job_line(line, &frame))
                return fail_as_foreign(exchange, line);
            frame.payload.data = start + used;
            used += frame.payload.size + 2;
            if (held < used)
                return true;
            if (memcmp(start + used - 2, "\r\n", 2) != 0)
                return fail_as_foreign(exchange, line);
            if (!receiver(context, &frame))
                return fail(exchange, "out of memory");
        } else if (!text_starts_with(line, TEXT("#"))) {
            start[line.size] = '\0';
            if (!dispatch_reply(exchange, line))
                return false;
        }
        buffer_take(input, used);
    }
    return true;
}

bool exchange_receive(struct exchange *exchange, job_receiver *receiver, void *context)
{
    struct transport *transport = &exchange->connector.transport;
    if (!connector_advance(&exchange->connector) ||
        (exchange->connector.ready && !transport_read(transport, &exchange->input)))
        return fail(exchange, "%s", transport->failure);
    return dispatch_input(exchange, receiver, context);
}

static bool write_output(struct exchange *exchange)
{
    bool works = transport_write(&exchange->connector.transport, &exchange->output);
    exchange->written = exchange->committed - buffer_size(&exchange->output);
    exchange->pushed = exchange->committed;
    return works;
}

/* A failure is left for the next step to find, and so is a connection that died while idle. */
void exchange_push(struct exchange *exchange)
{
    if (exchange->committed - exchange->pushed < PUSH_EVERY_BYTES || !exchange->connector.ready)
        return;
    exchange->pushed = exchange->committed;
    if (is_in_flight(exchange) || transport_is_quiet(&exchange->connector.transport))
        write_output(exchange);
}

bool exchange_transmit(struct exchange *exchange, int64_t now_ms)
{
    if (exchange->connector.ready && !write_output(exchange))
        return fail(exchange, "%s", exchange->connector.transport.failure);
    if (exchange_pending(exchange) && !exchange->deadline_ms)
        exchange->deadline_ms = now_ms + exchange->timeout_ms + 1;
    if (!exchange->deadline_ms || now_ms < exchange->deadline_ms)
        return true;
    exchange->answered = false;
    return fail(exchange, "no answer within %d ms", exchange->timeout_ms);
}

static void close_connection(struct exchange *exchange)
{
    connector_hang_up(&exchange->connector);
    exchange->unavailable = false;
    buffer_deinit(&exchange->input);
    exchange->committed = buffer_size(&exchange->output);
    exchange->written = exchange->pushed = exchange->settled = exchange->scanned = 0;
    exchange->answered = false;
}

bool exchange_carry_over(struct exchange *exchange)
{
    if (!exchange->answered || is_in_flight(exchange))
        return false;
    close_connection(exchange);
    return true;
}

void exchange_explain(const struct exchange *exchange, struct delayq_reply *reply)
{
    if (exchange->connector.token_refused) {
        reply_set(reply, DELAYQ_REFUSED, "%s", exchange->failure);
        memcpy(reply->code, "auth", sizeof "auth");
        return;
    }
    reply_set(reply, DELAYQ_UNREACHABLE, "cannot reach %s: %s", exchange->server,
              exchange->failure);
}

void exchange_drop(struct exchange *exchange)
{
    struct delayq_reply unsent, unknown;
    exchange_explain(exchange, &unsent);
    reply_set(&unknown, DELAYQ_UNKNOWN, "the outcome is unknown, since no reply came from %s: %s",
              exchange->server, exchange->failure);

    /* Handlers may queue new commands, so the old ones are set aside first. */
    struct buffer orphans = exchange->pending;
    uint64_t start = exchange->settled, written = exchange->written;
    exchange->pending = (struct buffer){0};
    exchange->deadline_ms = 0;
    buffer_deinit(&exchange->output);
    close_connection(exchange);

    while (buffer_size(&orphans)) {
        struct pending orphan = take_oldest(&orphans);
        if (orphan.handler)
            orphan.handler(orphan.context, start < written ? &unknown : &unsent);
        start += orphan.size;
    }
    buffer_deinit(&orphans);
}
