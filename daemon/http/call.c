#include "daemon/http/call.h"

#include "daemon/http/response.h"
#include "daemon/machine/machine.h"
#include "daemon/session/binary.h"

#include <glib.h>

static void flush(struct call *call)
{
    if (session_phase(call->session) != SESSION_READING ||
        !(buffer_size(&call->unsent) || call->unsent.failed))
        return;
    /* With no memory for the command, the end of its input finishes the session. */
    session_receive(call->session, buffer_text(&call->unsent), call->unsent.failed,
                    machine_read_clocks());
    buffer_deinit(&call->unsent);
}

/* True when the call is over. */
static bool advance(struct call *call)
{
    struct text output = session_output(call->session);
    struct text message = binary_take(&output);
    if (message.size) {
        struct result result = binary_read_result(message);
        if (call->on_result(call, &result))
            return true;
        session_sent(call->session, message.size);
    }
    flush(call);
    if (session_phase(call->session) != SESSION_FINISHED)
        return false;
    respond_nothing(call->exchange);
    return true;
}

static void notify(struct session_owner *owner)
{
    struct call *call = OWNER(owner, struct call, owner);
    struct exchange *exchange = call->exchange;
    if (advance(call)) {
        call_destroy(call);
        exchange->call_ended(exchange);
    }
}

void *call_create(struct exchange *exchange, size_t size,
                  bool (*on_result)(struct call *call, const struct result *result))
{
    struct call *call = exchange->call = g_malloc0(size);
    *call = (struct call){exchange, on_result, .owner = {notify}};
    call->session =
        session_create(exchange->setup->sessions, &call->owner, &binary_codec, exchange->gate);
    return call;
}

void call_send(struct call *call, const struct request *request)
{
    binary_add_request(&call->unsent, request);
    flush(call);
}

void call_destroy(struct call *call)
{
    if (call->deinit)
        call->deinit(call);
    session_destroy(call->session);
    call->exchange->call = NULL;
    buffer_deinit(&call->unsent);
    g_free(call);
}
