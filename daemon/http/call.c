#include "daemon/http/call.h"

#include "daemon/http/response.h"
#include "daemon/machine/machine.h"
#include "daemon/session/binary.h"

#include <glib.h>

enum { DECODED_BYTES_PER_TURN = 32 * 1024 };

static enum read_result begin_wait(struct call *call, struct request *request)
{
    call->is_waiting = !call->is_interrupted;
    if (call->is_interrupted)
        request->options[OPTION_WAIT].number = 0;
    return call->has_lost_client ? READ_CLOSE : READ_REQUEST;
}

static enum read_result pull(struct session_owner *owner, struct request *request,
                             struct buffer *replies)
{
    struct call *call = OWNER(owner, struct call, owner);
    if (!call->unmade_count)
        return READ_MORE;
    if (call->decoded_bytes > DECODED_BYTES_PER_TURN) {
        call->decoded_bytes = 0;
        budget_spend(call->exchange->setup->sessions->budget, SLICE_STEPS);
        return READ_HANDLED;
    }
    call->unmade_count--;
    struct error err;
    if (call->kind->make_request(call, request, &err))
        return request_number(request, OPTION_WAIT, 0) ? begin_wait(call, request) : READ_REQUEST;
    struct result result = result_of_error(&err);
    binary_add_result(replies, &result);
    return READ_HANDLED;
}

static void wake_session(struct call *call)
{
    if (call->unmade_count && session_phase(call->session) == SESSION_READING)
        session_receive(call->session, TEXT(""), false, machine_read_clocks());
}

/* True when the call is over. */
static bool advance(struct call *call)
{
    struct text output = session_output(call->session), rest = output;
    for (struct text message; (message = binary_take(&rest)).size;) {
        struct result result = binary_read_result(message);
        if (call->kind->on_result(call, &result))
            return true;
    }
    if (rest.size < output.size)
        session_sent(call->session, output.size - rest.size);
    wake_session(call);
    if (session_phase(call->session) != SESSION_FINISHED)
        return false;
    respond_nothing(call->exchange);
    return true;
}

static void notify(struct session_owner *owner)
{
    struct call *call = OWNER(owner, struct call, owner);
    struct exchange *exchange = call->exchange;
    bool has_news = session_output(call->session).size;
    if (advance(call))
        call_destroy(call);
    else if (!has_news)
        return;
    exchange->call_advanced(exchange);
}

void *call_create(struct exchange *exchange, const struct call_kind *kind)
{
    static const struct codec codec = {.encode_result = binary_add_result, .pull = pull};
    struct call *call = exchange->call = memset(g_malloc(kind->size), 0, kind->size);
    *call = (struct call){exchange, kind, .owner = {notify}};
    call->session = session_create(exchange->setup->sessions, &call->owner, &codec, exchange->gate);
    return call;
}

void call_ask(struct call *call, size_t count)
{
    call->unmade_count += count;
    wake_session(call);
}

bool call_interrupt(struct call *call, bool has_left)
{
    call->is_interrupted = true;
    call->has_lost_client |= has_left;
    if (call->is_waiting && !has_left)
        session_stop_reading(call->session);
    return call->is_waiting && has_left;
}

void call_destroy(struct call *call)
{
    session_destroy(call->session);
    if (call->kind->deinit)
        call->kind->deinit(call);
    call->exchange->call = NULL;
    g_free(call);
}
