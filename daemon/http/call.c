#include "daemon/http/call.h"

#include "daemon/core/list.h"
#include "daemon/http/response.h"

#include <stdlib.h>

/* The size of the first whole reply, or 0. HELP's has lines that start with # before its last. */
static size_t reply_size(struct text output)
{
    for (size_t start = 0; start < output.size;) {
        const char *end = memchr(output.data + start, '\n', output.size - start);
        if (!end)
            break;
        bool is_last = output.data[start] != '#';
        start = (size_t)(end - output.data) + 1;
        if (is_last)
            return start;
    }
    return 0;
}

/* True when the call is over. */
static bool advance(struct call *call)
{
    struct service *service = call->exchange->setup->service;
    struct text output = service->output(call->channel);
    size_t size = reply_size(output);
    if (size) {
        if (call->on_reply(call, (struct text){output.data, size - strlen("\r\n")}))
            return true;
        service->sent(call->channel, size);
    }

    enum session_phase phase = service->phase(call->channel);
    if (phase == SESSION_FINISHED || call->command.failed) {
        respond_nothing(call->exchange);
        return true;
    }
    if (phase == SESSION_READING && buffer_size(&call->command)) {
        service->receive(call->channel, buffer_text(&call->command), false);
        buffer_deinit(&call->command);
    }
    return false;
}

static void attend(struct carrier *carrier)
{
    struct call *call = OWNER(carrier, struct call, carrier);
    struct exchange *exchange = call->exchange;
    if (advance(call)) {
        call_destroy(call);
        exchange->call_ended(exchange);
    }
}

void *call_create(struct exchange *exchange, size_t size)
{
    struct service *service = exchange->setup->service;
    struct call *call = exchange->call = calloc(1, size);
    if (!call) {
        respond_nothing(exchange);
        return NULL;
    }
    call->exchange = exchange;
    call->carrier.attend = attend;
    call->channel = service->open(service, &call->carrier, exchange->gate);
    return call;
}

void call_start(struct call *call)
{
    if (advance(call))
        call_destroy(call);
}

void call_destroy(struct call *call)
{
    if (call->deinit)
        call->deinit(call);
    call->exchange->setup->service->close(call->channel);
    call->exchange->call = NULL;
    buffer_deinit(&call->command);
    free(call);
}
