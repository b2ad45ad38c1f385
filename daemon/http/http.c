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

struct http_session {
    struct exchange exchange;
    struct carrier *carrier;
    struct gate first_gate;         /* as it was when the connection came */
    const struct http_route *route; /* NULL unless the request at hand is to be served */
    bool is_in_body, has_passed_gate;
    struct buffer pipelined; /* what came behind a request whose response is not sent yet */
    struct buffer_usage usage;
    struct event stall_check;
};

static struct http_session *session_of(const struct channel *channel)
{
    return (struct http_session *)channel;
}

/* Twice as often as the service's own checks, which clear the sign of an overload. */
static void check_soon(struct http_session *session)
{
    evtimer_add(&session->stall_check, &(struct timeval){.tv_usec = BACKPRESSURE_CHECK_US / 2});
}

static void count_bytes(struct http_session *session)
{
    const struct exchange *exchange = &session->exchange;
    size_t input = buffer_size(&exchange->request.head) + buffer_size(&exchange->request.body) +
                   buffer_size(&session->pipelined);
    session->usage.moved_at = g_get_monotonic_time();
    backpressure_count(exchange->setup->service->backpressure, &session->usage, input,
                       buffer_size(&exchange->output), session->usage.moved_at);
    if (!exchange->call && input + buffer_size(&exchange->output) > CHECKED_BYTES_MIN)
        check_soon(session);
    else
        event_del(&session->stall_check);
}

static void stop_reading(struct http_session *session)
{
    session->exchange.closes = true;
    session->is_in_body = false;
}

static void check_for_stall(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct http_session *session = context;
    const struct buffer_usage *usage = &session->usage;
    if (!backpressure_is_stalled(session->exchange.setup->service->backpressure, usage,
                                 usage->output_bytes, true, g_get_monotonic_time())) {
        check_soon(session);
        return;
    }
    log_write(LOG_LEVEL_WARNING, "closing a stalled HTTP connection that holds %zu bytes",
              usage->input_bytes + usage->output_bytes);
    stop_reading(session);
    buffer_deinit(&session->exchange.output);
    session->carrier->attend(session->carrier);
}

/* The body of a refused request is read and dropped, so that the connection can be used again. But
 * a client that waits for "100 Continue" may or may not send it, and so is closed. */
static void begin_request(struct http_session *session)
{
    struct exchange *exchange = &session->exchange;
    struct http_request *request = &exchange->request;
    bool waits = http_header(request, "Expect") != NULL;
    exchange->closes = waits;
    exchange->gate = gate_with_keyring(session->first_gate.keyring);
    session->route = routes_admit(exchange);
    session->is_in_body = session->route || !waits;
    if (!session->route)
        return;
    exchange->closes = false;
    request->keeps_body = session->route->is_post;
    session->has_passed_gate |= session->route->needs_token;
    if (waits && request->body_bytes <= request->body_bytes_max)
        buffer_add(&exchange->output, TEXT("HTTP/1.1 100 Continue\r\n\r\n"));
}

static void end_request(struct http_session *session)
{
    struct exchange *exchange = &session->exchange;
    if (session->route && session->route->needs_token && !gate_refresh(&exchange->gate))
        respond_error(exchange, HTTP_STATUS_UNAUTHORIZED, "auth", "the token was just revoked");
    else if (session->route)
        session->route->serve(exchange);
    session->route = NULL;
    session->is_in_body = false;
    if (!exchange->call)
        http_request_reset(&exchange->request);
}

static void refuse_request(struct http_session *session, const struct refusal *refusal)
{
    struct exchange *exchange = &session->exchange;
    exchange->closes = true;
    bool has_responded = session->is_in_body && !session->route;
    if (!has_responded)
        respond_refusal(exchange, refusal);
    session->route = NULL;
    exchange->request.keeps_body = false;
    buffer_deinit(&exchange->request.body);
}

static bool is_over(const struct http_session *session)
{
    const struct exchange *exchange = &session->exchange;
    return !exchange->call && ((exchange->closes && !session->is_in_body) ||
                               exchange->setup->is_stopping || exchange->output.failed);
}

/* A request is not begun until the response before it is sent. Returns the bytes that must wait. */
static struct text parse(struct http_session *session, struct text input)
{
    struct exchange *exchange = &session->exchange;
    while (input.size && !exchange->call && !is_over(session) &&
           (session->is_in_body || !buffer_size(&exchange->output))) {
        struct refusal refusal;
        enum parse_result result = http_request_parse(&exchange->request, &input, &refusal);
        if (result == PARSE_HEAD) {
            begin_request(session);
        } else if (result == PARSE_END) {
            end_request(session);
        } else if (result == PARSE_ERROR) {
            refuse_request(session, &refusal);
            stop_reading(session);
        } else {
            count_bytes(session);
            if (!backpressure_allows_input(exchange->setup->service->backpressure,
                                           buffer_size(&exchange->request.body), &refusal))
                refuse_request(session, &refusal);
        }
    }
    return input;
}

static void on_call_ended(struct exchange *exchange)
{
    struct http_session *session = (struct http_session *)exchange;
    http_request_reset(&exchange->request);
    count_bytes(session);
    session->carrier->attend(session->carrier);
}

static void receive(struct channel *channel, struct text bytes, bool ended)
{
    struct http_session *session = session_of(channel);
    struct text rest = parse(session, bytes);
    if (rest.size)
        buffer_add(&session->pipelined, rest);
    if (ended || session->pipelined.failed)
        stop_reading(session);
    count_bytes(session);
    session->carrier->attend(session->carrier);
}

static struct text output(const struct channel *channel)
{
    const struct buffer *bytes = &session_of(channel)->exchange.output;
    return bytes->failed ? TEXT("") : buffer_text(bytes);
}

static void sent(struct channel *channel, size_t size)
{
    struct http_session *session = session_of(channel);
    buffer_take(&session->exchange.output, size);
    buffer_shrink(&session->exchange.output);
    struct text pipelined = buffer_text(&session->pipelined);
    buffer_take(&session->pipelined, pipelined.size - parse(session, pipelined).size);
    buffer_shrink(&session->pipelined);
    count_bytes(session);
}

static enum session_phase phase(const struct channel *channel)
{
    const struct http_session *session = session_of(channel);
    bool is_blocked = session->exchange.call || buffer_size(&session->pipelined);
    return is_over(session) ? SESSION_FINISHED : is_blocked ? SESSION_BLOCKED : SESSION_READING;
}

static bool is_admitted(const struct channel *channel)
{
    return session_of(channel)->first_gate.is_admitted || session_of(channel)->has_passed_gate;
}

static enum client_wait awaits(const struct channel *channel)
{
    const struct http_session *session = session_of(channel);
    if (session->exchange.call)
        return WAIT_NONE;
    return session->has_passed_gate ? WAIT_NEXT_REQUEST : WAIT_FIRST_REQUEST;
}

static struct channel *open_session(void *context, struct carrier *carrier, struct gate gate)
{
    const struct http_setup *setup = context;
    struct http_session *session = g_new(struct http_session, 1);
    *session = (struct http_session){
        .exchange = {.setup = setup,
                     .request.body_bytes_max = setup->payload_bytes_max + BODY_SLACK_BYTES,
                     .call_ended = on_call_ended},
        .carrier = carrier,
        .first_gate = gate,
    };
    http_request_reset(&session->exchange.request);
    evtimer_assign(&session->stall_check, setup->base, check_for_stall, session);
    return (struct channel *)session;
}

static void close_session(struct channel *channel)
{
    struct http_session *session = session_of(channel);
    if (session->exchange.call)
        call_destroy(session->exchange.call);
    http_request_reset(&session->exchange.request);
    buffer_deinit(&session->exchange.output);
    buffer_deinit(&session->pipelined);
    count_bytes(session);
    g_free(session);
}

static void write_error(struct buffer *out, const struct refusal *refusal)
{
    struct exchange exchange = {.setup = &(struct http_setup){0}};
    respond_refusal(&exchange, refusal);
    *out = exchange.output;
}

struct front_end http_front_end(struct http_setup *setup)
{
    return (struct front_end){setup,   open_session, close_session, phase,       is_admitted,
                              receive, output,       sent,          write_error, awaits};
}
