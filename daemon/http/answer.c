#include "daemon/http/answer.h"

#include "protocol/words.h"

#include <event2/buffer.h>
#include <stdarg.h>

static const struct {
    const char *name, *value;
} standing_headers[] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
};

/* Any other code is the client's mistake. */
static const struct {
    const char *code;
    int status;
} error_statuses[] = {
    {"too_big", HTTP_ENTITYTOOLARGE}, {"full", HTTP_NO_STORAGE}, {"auth", HTTP_UNAUTHORIZED},
    {"denied", HTTP_FORBIDDEN},       {"io", HTTP_INTERNAL},     {"unavailable", HTTP_SERVUNAVAIL},
};

void answer_set_header(struct peer *peer, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(peer_request(peer)), name, value);
}

void answer_send(struct peer *peer, int status, const char *type, struct text rest)
{
    struct evhttp_request *request = peer_request(peer);
    struct evbuffer *body = evhttp_request_get_output_buffer(request);
    if (evbuffer_add(body, rest.data, rest.size) != 0) {
        peer_hang_up(peer);
        return;
    }
    /* evhttp would send it. */
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
        evbuffer_drain(body, evbuffer_get_length(body));
    for (size_t at = 0; at < sizeof standing_headers / sizeof *standing_headers; at++)
        answer_set_header(peer, standing_headers[at].name, standing_headers[at].value);
    answer_set_header(peer, "Content-Type", type);
    if (status == HTTP_UNAUTHORIZED)
        answer_set_header(peer, "WWW-Authenticate", "Bearer realm=\"delayq\"");
    peer_answer(peer, status);
}

void answer_object(struct peer *peer, int status, json_t *object)
{
    char *text = json_dumps(object, JSON_COMPACT);
    struct evbuffer *body = evhttp_request_get_output_buffer(peer_request(peer));
    if (text && evbuffer_add(body, text, strlen(text)) == 0)
        answer_send(peer, status, JSON_TYPE, TEXT("\n"));
    else
        peer_hang_up(peer);
    free(text);
    json_decref(object);
}

void answer_error(struct peer *peer, int status, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *message = json_vsprintf(format, arguments);
    va_end(arguments);
    answer_object(peer, status, json_pack("{s:s,s:o}", "error", code, "message", message));
}

void answer_error_line(struct peer *peer, struct text line)
{
    word_take(&line);
    struct text code = word_take(&line), message = blanks_skip(line);
    int status = HTTP_BADREQUEST;
    for (size_t at = 0; at < sizeof error_statuses / sizeof *error_statuses; at++)
        if (text_equal(code, text_of(error_statuses[at].code)))
            status = error_statuses[at].status;
    answer_object(peer, status,
                  json_pack("{s:s%,s:s%}", "error", code.data, code.size, "message", message.data,
                            message.size));
}
