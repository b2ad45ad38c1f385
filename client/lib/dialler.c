#include "client/lib/dialler.h"

#include "client/lib/decode.h"
#include "client/lib/system.h"
#include "protocol/names.h"

#include <stdio.h>

enum { PATIENCE_MS_MAX = 3000 };

bool dialler_init(struct dialler *dialler, const struct delayq_options *options,
                  struct refusal *refusal)
{
    *dialler = (struct dialler){.transport.fd = -1};
    dialler->count = server_list_parse(options->server, dialler->names);
    if (!dialler->count)
        return refuse(refusal, ERROR_SYNTAX,
                      "the server '%s' is not HOST:PORT, tls://HOST:PORT or unix:PATH, nor up to "
                      "%d of them with commas between",
                      EXCERPT(text_of(options->server)), SERVERS_MAX);
    struct text token = text_of(options->token ? options->token : "");
    if (token.size > TOKEN_BYTES_LIMIT || !text_is_printable(token) || strchr(token.data, ' '))
        return refuse(refusal, ERROR_SYNTAX, "the token must be one word of up to %d characters",
                      TOKEN_BYTES_LIMIT);
    text_put(dialler->token, token);
    int share_ms = options->timeout_ms / (int)dialler->count;
    dialler->patience_ms = share_ms < PATIENCE_MS_MAX ? share_ms : PATIENCE_MS_MAX;

    for (size_t i = 0; i < dialler->count; i++) {
        if (dialler->names[i].kind == SERVER_TLS) {
            dialler->transport.tls = tls_create(options->ca_file, refusal);
            return dialler->transport.tls != NULL;
        }
    }
    return true;
}

static void move_on(struct dialler *dialler)
{
    if (dialler->transport.name)
        dialler->current = (dialler->current + 1) % dialler->count;
    transport_close(&dialler->transport);
    dialler->transport.name = NULL;
    buffer_deinit(&dialler->greeting);
    buffer_deinit(&dialler->answer);
    dialler->give_up_at_ms = 0;
    dialler->ready = false;
}

void dialler_hang_up(struct dialler *dialler)
{
    move_on(dialler);
    dialler->tried = 0;
}

void dialler_deinit(struct dialler *dialler)
{
    dialler_hang_up(dialler);
    tls_destroy(dialler->transport.tls);
    explicit_bzero(dialler->token, sizeof dialler->token);
}

/* A frozen server still accepts connections, so one of several must first answer something. */
static bool needs_greeting(const struct dialler *dialler)
{
    return *dialler->token || dialler->count > 1;
}

static void begin(struct dialler *dialler)
{
    dialler->transport.name = &dialler->names[dialler->current];
    dialler->token_refused = false;
    dialler->tried++;
    if (dialler->count > 1)
        dialler->give_up_at_ms = monotonic_ms() + dialler->patience_ms;
    if (needs_greeting(dialler))
        buffer_printf(&dialler->greeting, "%s%s\r\n", *dialler->token ? "AUTH " : "PING",
                      dialler->token);
}

static bool fail(struct dialler *dialler, const char *trouble)
{
    snprintf(dialler->transport.trouble, sizeof dialler->transport.trouble, "%s", trouble);
    return false;
}

static bool greet(struct dialler *dialler)
{
    if (!transport_write(&dialler->transport, &dialler->greeting) ||
        !transport_read(&dialler->transport, &dialler->answer))
        return false;
    struct text answer = buffer_text(&dialler->answer);
    const char *end = memmem(answer.data, answer.size, "\r\n", 2);
    if (!end && answer.size <= LINE_BYTES_MAX)
        return true;
    struct delayq_reply reply;
    if (!end || !decode_reply((struct text){answer.data, (size_t)(end - answer.data)}, &reply))
        return fail(dialler, "it does not answer as delayqd does");
    dialler->ready = reply.status == DELAYQ_OK;
    dialler->token_refused = strcmp(reply.code, "auth") == 0;
    return dialler->ready || fail(dialler, reply.message);
}

static bool attempt(struct dialler *dialler)
{
    if (!dialler->transport.name)
        begin(dialler);
    if (!transport_connect(&dialler->transport))
        return false;
    if (dialler->transport.state == TRANSPORT_OPEN && !needs_greeting(dialler))
        dialler->ready = true;
    else if (dialler->transport.state == TRANSPORT_OPEN && !greet(dialler))
        return false;
    return dialler->ready || !dialler->give_up_at_ms || monotonic_ms() < dialler->give_up_at_ms ||
           fail(dialler, "no answer in time");
}

bool dialler_advance(struct dialler *dialler)
{
    while (!dialler->ready && !attempt(dialler)) {
        if (dialler->token_refused || dialler->tried == dialler->count)
            return false;
        move_on(dialler);
    }
    return true;
}

struct delayq_wait dialler_wait_for(const struct dialler *dialler, bool has_output)
{
    struct delayq_wait wait = transport_wait_for(
        &dialler->transport, dialler->ready ? has_output : buffer_size(&dialler->greeting) > 0);
    if (!dialler->ready && dialler->give_up_at_ms)
        wait.timeout_ms = ms_until(dialler->give_up_at_ms);
    return wait;
}
