#include "daemon/http/http.h"

#include "daemon/http/call.h"
#include "daemon/http/response.h"
#include "daemon/http/routes.h"
#include "daemon/log/log.h"
#include "daemon/session/backpressure.h"

#include <event2/event.h>
#include <event2/event_struct.h>
#include <glib.h>

enum {
    /* So that a payload which is a little too big gets the protocol's own error. */
    BODY_SLACK_BYTES = 64 * 1024,
    /* A connection that holds less is never closed as stalled. */
    CHECKED_BYTES_MIN = 4 * 1024,
};

struct http_channel {
    struct exchange exchange;
    struct session_owner *owner;
    struct gate first_gate;         /* as it was when the connection came */
    const struct http_route *route; /* NULL unless the request at hand is to be served */
    bool is_in_body, has_passed_gate, is_checked;
    bool came_in_stop;       /* so it may be a probe, and gets one answer */
    struct buffer pipelined; /* what came behind a request whose response is not sent yet */
    struct buffer_usage usage;
    struct event stall_check;
};

/* Twice as often as the sessions' own checks, which clear the sign of an overload. */
static void check_soon(struct http_channel *channel)
{
    evtimer_add(&channel->stall_check, &(struct timeval){.tv_usec = BACKPRESSURE_CHECK_US / 2});
}

static void count_bytes(struct http_channel *channel)
{
    const struct exchange *exchange = &channel->exchange;
    if (!exchange->setup->sessions)
        return;
    size_t input = buffer_size(&exchange->request.head) + buffer_size(&exchange->request.body) +
                   buffer_size(&channel->pipelined);
    size_t output = buffer_size(&exchange->body) + buffer_size(&exchange->output);
    bool is_checked = !exchange->call && input + output > CHECKED_BYTES_MIN;
    if (is_checked) {
        channel->usage.moved_at = g_get_monotonic_time();
        check_soon(channel);
    } else if (channel->is_checked) {
        event_del(&channel->stall_check);
    }
    channel->is_checked = is_checked;
    backpressure_count(&exchange->setup->sessions->backpressure, &channel->usage, input, output,
                       channel->usage.moved_at);
}

static void stop_reading(struct http_channel *channel)
{
    channel->exchange.closes = true;
    channel->is_in_body = false;
}

static void check_for_stall(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct http_channel *channel = context;
    const struct buffer_usage *usage = &channel->usage;
    if (!backpressure_is_stalled(&channel->exchange.setup->sessions->backpressure, usage,
                                 usage->output_bytes, true, g_get_monotonic_time())) {
        check_soon(channel);
        return;
    }
    log_write(LOG_LEVEL_WARNING, "closing a stalled HTTP connection that holds %zu bytes",
              usage->input_bytes + usage->output_bytes);
    stop_reading(channel);
    buffer_deinit(&channel->exchange.output);
    channel->owner->notify(channel->owner);
}

/* The body of a refused request is read and dropped, so that the connection can be used again. But
 * a client that waits for "100 Continue" may or may not send it, and so is closed. */
static void begin_request(struct http_channel *channel)
{
    struct exchange *exchange = &channel->exchange;
    struct http_request *request = &exchange->request;
    bool waits = request->headers[HEADER_EXPECT] != NULL;
    exchange->closes = waits;
    exchange->gate = gate_with_keyring(channel->first_gate.keyring);
    request->body_bytes_max = exchange->setup->payload_bytes_max + BODY_SLACK_BYTES;
    channel->route = routes_admit(exchange);
    channel->is_in_body = channel->route || !waits;
    if (!channel->route)
        return;
    exchange->closes = false;
    request->keeps_body = channel->route->has_body;
    channel->has_passed_gate |= channel->route->needs_token;
    if (waits && request->body_bytes <= request->body_bytes_max)
        buffer_add(&exchange->output, TEXT("HTTP/1.1 100 Continue\r\n\r\n"));
}

static void end_request(struct http_channel *channel)
{
    struct exchange *exchange = &channel->exchange;
    if (channel->route && channel->route->needs_token && !gate_refresh(&exchange->gate))
        respond_error(exchange, HTTP_STATUS_UNAUTHORIZED, "auth", "the token was just revoked");
    else if (channel->route)
        channel->route->serve(exchange);
    channel->route = NULL;
    channel->is_in_body = false;
    if (!exchange->call)
        http_request_reset(&exchange->request);
}

static void refuse_request(struct http_channel *channel, const struct error *err)
{
    struct exchange *exchange = &channel->exchange;
    exchange->closes = true;
    bool has_responded = channel->is_in_body && !channel->route;
    if (!has_responded)
        respond_with_error(exchange, err);
    channel->route = NULL;
    exchange->request.keeps_body = false;
    buffer_deinit(&exchange->request.body);
}

static bool is_over(const struct http_channel *channel)
{
    const struct exchange *exchange = &channel->exchange;
    bool is_stopped =
        channel->came_in_stop ? exchange->setup->has_stopped : exchange->setup->is_stopping;
    return !exchange->call &&
           ((exchange->closes && !channel->is_in_body) || is_stopped || exchange->output.failed);
}

/* Such a request has shown its token, and its body is not read yet. */
static bool awaits_start(const struct http_channel *channel)
{
    return !channel->exchange.setup->sessions && channel->route && channel->route->needs_token;
}

/* A request is not begun until the response before it is sent. Returns the bytes that must wait. */
static struct text parse(struct http_channel *channel, struct text input)
{
    struct exchange *exchange = &channel->exchange;
    while (input.size && !exchange->call && !is_over(channel) && !awaits_start(channel) &&
           (channel->is_in_body || !buffer_size(&exchange->output))) {
        struct error err;
        enum parse_result result = http_request_parse(&exchange->request, &input, &err);
        if (result == PARSE_HEAD) {
            begin_request(channel);
        } else if (result == PARSE_END) {
            end_request(channel);
        } else if (result == PARSE_ERROR) {
            refuse_request(channel, &err);
            stop_reading(channel);
        } else if (exchange->setup->sessions) {
            count_bytes(channel);
            if (!backpressure_allows_input(&exchange->setup->sessions->backpressure,
                                           buffer_size(&exchange->request.body), &err) ||
                (channel->route && channel->route->check_body &&
                 !channel->route->check_body(exchange, &err)))
                refuse_request(channel, &err);
        }
    }
    return input;
}

static void interrupt_call(struct http_channel *channel)
{
    struct exchange *exchange = &channel->exchange;
    if (exchange->call && (exchange->closes || buffer_size(&channel->pipelined)) &&
        call_interrupt(exchange->call, exchange->closes))
        call_destroy(exchange->call);
}

static void on_call_advanced(struct exchange *exchange)
{
    struct http_channel *channel = (struct http_channel *)exchange;
    if (!exchange->call) {
        http_request_reset(&exchange->request);
        buffer_deinit(&exchange->body);
    }
    count_bytes(channel);
    if (!exchange->call)
        channel->owner->notify(channel->owner);
}

static void receive(void *context, struct text bytes, bool ended)
{
    struct http_channel *channel = context;
    struct text rest = parse(channel, bytes);
    if (rest.size)
        buffer_add(&channel->pipelined, rest);
    if (ended || channel->pipelined.failed)
        stop_reading(channel);
    interrupt_call(channel);
    count_bytes(channel);
    channel->owner->notify(channel->owner);
}

static struct text output(const void *context)
{
    const struct http_channel *channel = context;
    const struct buffer *bytes = &channel->exchange.output;
    return bytes->failed ? TEXT("") : buffer_text(bytes);
}

static void sent(void *context, size_t size)
{
    struct http_channel *channel = context;
    buffer_take(&channel->exchange.output, size);
    buffer_shrink(&channel->exchange.output);
    struct text pipelined = buffer_text(&channel->pipelined);
    buffer_take(&channel->pipelined, pipelined.size - parse(channel, pipelined).size);
    buffer_shrink(&channel->pipelined);
    interrupt_call(channel);
    count_bytes(channel);
}

static enum session_phase phase(const void *context)
{
    const struct http_channel *channel = context;
    /* While a request runs, the connection is read until it has shown more, or its end. */
    bool is_blocked =
        (channel->exchange.call && channel->exchange.closes) || buffer_size(&channel->pipelined);
    return is_over(channel) ? SESSION_FINISHED : is_blocked ? SESSION_BLOCKED : SESSION_READING;
}

static bool is_admitted(const void *context)
{
    const struct http_channel *channel = context;
    return channel->first_gate.is_admitted || channel->has_passed_gate;
}

static enum client_wait awaits(const void *context)
{
    const struct http_channel *channel = context;
    if (channel->exchange.call || awaits_start(channel))
        return WAIT_NONE;
    return channel->has_passed_gate ? WAIT_NEXT_REQUEST : WAIT_FIRST_REQUEST;
}

static void *open_channel(void *context, struct session_owner *owner, struct gate gate)
{
    const struct http_setup *setup = context;
    struct http_channel *channel = g_new(struct http_channel, 1);
    *channel = (struct http_channel){
        .exchange = {.setup = setup, .call_advanced = on_call_advanced},
        .owner = owner,
        .first_gate = gate,
        .came_in_stop = setup->is_stopping,
    };
    http_request_reset(&channel->exchange.request);
    evtimer_assign(&channel->stall_check, setup->base, check_for_stall, channel);
    return channel;
}

static void close_channel(void *context)
{
    struct http_channel *channel = context;
    if (channel->exchange.call)
        call_destroy(channel->exchange.call);
    http_request_reset(&channel->exchange.request);
    buffer_deinit(&channel->exchange.body);
    buffer_deinit(&channel->exchange.output);
    buffer_deinit(&channel->pipelined);
    count_bytes(channel);
    g_free(channel);
}

static void write_error(struct buffer *out, const struct error *err)
{
    struct exchange exchange = {.setup = &(struct http_setup){0}};
    respond_with_error(&exchange, err);
    *out = exchange.output;
}

struct front_end http_front_end(struct http_setup *setup)
{
    return (struct front_end){setup,   open_channel, close_channel, phase,       is_admitted,
                              receive, output,       sent,          write_error, awaits};
}
