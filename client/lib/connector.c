#include "client/lib/connector.h"

#include "client/lib/decode.h"
#include "client/lib/system.h"
#include "protocol/names.h"

#include <stdio.h>

enum { CONNECT_TIMEOUT_MS_MAX = 3000 };

bool connector_init(struct connector *connector, const struct delayq_options *options,
                    struct error *err)
{
    *connector = (struct connector){.transport.fd = -1};
    connector->count = server_list_parse(options->server, connector->names);
    if (!connector->count)
        return error_set(
            err, ERROR_SYNTAX,
            "the server '%s' is not HOST:PORT, tls://HOST:PORT or unix:PATH, nor up to "
            "%d of them with commas between",
            EXCERPT(text_of(options->server)), SERVERS_MAX);
    struct text token = text_of(options->token ? options->token : "");
    if (token.size > TOKEN_BYTES_LIMIT || !text_is_printable(token) || strchr(token.data, ' '))
        return error_set(err, ERROR_SYNTAX, "the token must be one word of up to %d characters",
                         TOKEN_BYTES_LIMIT);
    text_put(connector->token, token);
    int share_ms = options->timeout_ms / (int)connector->count;
    connector->connect_timeout_ms =
        share_ms < CONNECT_TIMEOUT_MS_MAX ? share_ms : CONNECT_TIMEOUT_MS_MAX;

    for (size_t i = 0; i < connector->count; i++) {
        if (connector->names[i].kind == SERVER_TLS) {
            connector->transport.tls = tls_create(options->ca_file, err);
            return connector->transport.tls != NULL;
        }
    }
    return true;
}

static void move_on(struct connector *connector)
{
    if (connector->transport.name)
        connector->current = (connector->current + 1) % connector->count;
    transport_close(&connector->transport);
    connector->transport.name = NULL;
    buffer_deinit(&connector->greeting);
    buffer_deinit(&connector->answer);
    connector->give_up_at_ms = 0;
    connector->ready = false;
}

void connector_hang_up(struct connector *connector)
{
    move_on(connector);
    connector->tried = 0;
}

void connector_deinit(struct connector *connector)
{
    connector_hang_up(connector);
    tls_destroy(connector->transport.tls);
    explicit_bzero(connector->token, sizeof connector->token);
}

/* A frozen server still accepts connections, so one of several must first answer something. */
static bool needs_greeting(const struct connector *connector)
{
    return *connector->token || connector->count > 1;
}

static void begin(struct connector *connector)
{
    connector->transport.name = &connector->names[connector->current];
    connector->token_refused = false;
    connector->tried++;
    if (connector->count > 1)
        connector->give_up_at_ms = monotonic_ms() + connector->connect_timeout_ms;
    if (needs_greeting(connector))
        buffer_printf(&connector->greeting, "%s%s\r\n", *connector->token ? "AUTH " : "PING",
                      connector->token);
}

static bool fail(struct connector *connector, const char *failure)
{
    snprintf(connector->transport.failure, sizeof connector->transport.failure, "%s", failure);
    return false;
}

static bool greet(struct connector *connector)
{
    if (!transport_write(&connector->transport, &connector->greeting) ||
        !transport_read(&connector->transport, &connector->answer))
        return false;
    struct text answer = buffer_text(&connector->answer);
    const char *end = memmem(answer.data, answer.size, "\r\n", 2);
    if (!end && answer.size <= LINE_BYTES_MAX)
        return true;
    struct delayq_reply reply;
    if (!end || !decode_reply((struct text){answer.data, (size_t)(end - answer.data)}, &reply))
        return fail(connector, "it does not answer as delayqd does");
    connector->ready = reply.status == DELAYQ_OK;
    connector->token_refused = strcmp(reply.code, "auth") == 0;
    return connector->ready || fail(connector, reply.message);
}

static bool attempt(struct connector *connector)
{
    if (!connector->transport.name)
        begin(connector);
    if (!transport_connect(&connector->transport))
        return false;
    if (connector->transport.state == TRANSPORT_OPEN && !needs_greeting(connector))
        connector->ready = true;
    else if (connector->transport.state == TRANSPORT_OPEN && !greet(connector))
        return false;
    return connector->ready || !connector->give_up_at_ms ||
           monotonic_ms() < connector->give_up_at_ms || fail(connector, "no answer in time");
}

bool connector_advance(struct connector *connector)
{
    while (!connector->ready && !attempt(connector)) {
        if (connector->token_refused || connector->tried == connector->count)
            return false;
        move_on(connector);
    }
    return true;
}

struct delayq_wait connector_wait_for(const struct connector *connector, bool has_output)
{
    struct delayq_wait wait =
        transport_wait_for(&connector->transport,
                           connector->ready ? has_output : buffer_size(&connector->greeting) > 0);
    if (!connector->ready && connector->give_up_at_ms)
        wait.timeout_ms = ms_until(connector->give_up_at_ms);
    return wait;
}
