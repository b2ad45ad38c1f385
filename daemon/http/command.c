#include "daemon/http/command.h"

#include "daemon/http/call.h"
#include "daemon/http/response.h"
#include "protocol/words.h"

static bool on_result(struct call *call, const struct result *result)
{
    respond_result(call->exchange, result);
    return true;
}

static bool is_only_space(struct text text)
{
    for (size_t at = 0; at < text.size; at++)
        if (!is_blank(text.data[at]) && text.data[at] != '\r' && text.data[at] != '\n')
            return false;
    return true;
}

static bool read_command(struct call *call, struct request *request, struct error *err)
{
    struct buffer *body = &call->exchange->request.body;
    size_t payload_bytes_max = call->exchange->setup->payload_bytes_max;
    *err = (struct error){ERROR_SYNTAX,
                          "the body must be a command, such as: PUT orders id=A17 30m hello"};
    struct reader reader = {.payload_bytes_max = payload_bytes_max, .err = err};
    struct buffer replies = {0};
    enum read_result result = READ_HANDLED;
    while (result == READ_HANDLED && !buffer_size(&replies))
        result = reader_next(&reader, body, true, request, &replies);
    buffer_deinit(&replies);
    if (result != READ_REQUEST)
        return false;
    if (!is_only_space(buffer_text(body)))
        return error_set(err, ERROR_SYNTAX,
                         "the body goes on after its command, so nothing was run; send one command "
                         "a request, and count a payload of several lines with bytes=");
    return !command_specs[request->verb].needs_connection ||
           error_set(
               err, ERROR_UNKNOWN,
               "%s works only on the protocol port; over HTTP, use TAKE or a webhook, and give a "
               "token in the Authorization header",
               command_specs[request->verb].name.data);
}

void command_serve(struct exchange *exchange)
{
    /* HTTP has shown that the body is whole, so its last line needs no line end. */
    struct buffer *body = &exchange->request.body;
    buffer_add(body, TEXT("\n"));
    static const struct call_kind kind = {sizeof(struct call), read_command, on_result, NULL};
    if (body->failed)
        respond_nothing(exchange);
    else
        call_ask(call_create(exchange, &kind), 1);
}
