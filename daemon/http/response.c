#include "daemon/http/response.h"

#include "protocol/words.h"

#include <stdarg.h>
#include <time.h>

#define FIXED_HEADERS                                                                              \
    "Cache-Control: no-store\r\n"                                                                  \
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "           \
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "                    \
    "frame-ancestors 'none'; require-trusted-types-for 'script'\r\n"                               \
    "Cross-Origin-Resource-Policy: same-origin\r\n"                                                \
    "Referrer-Policy: same-origin\r\n"                                                             \
    "X-Content-Type-Options: nosniff\r\n"

/* Any other code is the client's mistake. */
static const struct {
    const char *code;
    enum http_status status;
} error_statuses[] = {
    {"too_big", HTTP_STATUS_PAYLOAD_TOO_LARGE}, {"full", HTTP_STATUS_INSUFFICIENT_STORAGE},
    {"auth", HTTP_STATUS_UNAUTHORIZED},         {"denied", HTTP_STATUS_FORBIDDEN},
    {"io", HTTP_STATUS_INTERNAL_SERVER_ERROR},  {"unavailable", HTTP_STATUS_SERVICE_UNAVAILABLE},
};

static const char *date_header(void)
{
    static char header[64];
    static time_t made_at;
    time_t now = time(NULL);
    if (now != made_at)
        strftime(header, sizeof header, "Date: %a, %d %b %Y %T GMT\r\n",
                 gmtime_r(&now, &(struct tm){0}));
    made_at = now;
    return header;
}

void respond(struct exchange *exchange, enum http_status status, const char *type, struct text body)
{
    const struct http_request *request = &exchange->request;
    struct buffer *out = &exchange->output;
    exchange->closes |= !request->keeps_alive || exchange->setup->is_stopping;
    buffer_reserve(out, 2 * sizeof FIXED_HEADERS + body.size);
    buffer_add(out, TEXT("HTTP/1.1 "));
    buffer_add_number(out, status);
    const char *pieces[] = {
        " ",
        http_status_str(status),
        "\r\n" FIXED_HEADERS,
        date_header(),
        exchange->closes ? "Connection: close\r\n" : "Connection: keep-alive\r\n",
        status == HTTP_STATUS_UNAUTHORIZED ? "WWW-Authenticate: Bearer realm=\"delayq\"\r\n" : "",
        exchange->header ? exchange->header : "",
        "Content-Type: ",
        type,
        "\r\nContent-Length: "};
    for (size_t at = 0; at < sizeof pieces / sizeof *pieces; at++)
        buffer_add(out, text_of(pieces[at]));
    exchange->header = NULL;
    buffer_add_number(out, (int64_t)body.size);
    buffer_add(out, TEXT("\r\n\r\n"));
    if (request->method != HTTP_HEAD)
        buffer_add(out, body);
}

void respond_buffer(struct exchange *exchange, enum http_status status, const char *type,
                    struct buffer *body)
{
    if (body->failed)
        respond_nothing(exchange);
    else
        respond(exchange, status, type, buffer_text(body));
    buffer_deinit(body);
}

void respond_object(struct exchange *exchange, enum http_status status, json_t *object)
{
    char *text = json_dumps(object, JSON_COMPACT);
    struct buffer body = {.failed = !text};
    buffer_printf(&body, "%s\n", text ? text : "");
    respond_buffer(exchange, status, JSON_TYPE, &body);
    free(text);
    json_decref(object);
}

bool respond_error(struct exchange *exchange, enum http_status status, const char *code,
                   const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *message = json_vsprintf(format, arguments);
    va_end(arguments);
    respond_object(exchange, status, json_pack("{s:s,s:o}", "error", code, "message", message));
    return false;
}

void respond_error_line(struct exchange *exchange, struct text line)
{
    word_take(&line);
    struct text code = word_take(&line), message = blanks_skip(line);
    enum http_status status = HTTP_STATUS_BAD_REQUEST;
    for (size_t at = 0; at < sizeof error_statuses / sizeof *error_statuses; at++)
        if (text_equal(code, text_of(error_statuses[at].code)))
            status = error_statuses[at].status;
    respond_object(exchange, status,
                   json_pack("{s:s%,s:s%}", "error", code.data, code.size, "message", message.data,
                             message.size));
}

void respond_refusal(struct exchange *exchange, const struct refusal *refusal)
{
    struct buffer line = {0};
    reply_error(&line, refusal);
    if (line.failed)
        respond_nothing(exchange);
    else
        respond_error_line(exchange, (struct text){line.memory, line.end - strlen("\r\n")});
    buffer_deinit(&line);
}

void buffer_add_quoted(struct buffer *out, struct text name)
{
    buffer_add(out, TEXT("\""));
    for (size_t at = 0; at < name.size; at++) {
        if (name.data[at] == '"' || name.data[at] == '\\')
            buffer_add(out, TEXT("\\"));
        buffer_add(out, (struct text){name.data + at, 1});
    }
    buffer_add(out, TEXT("\""));
}
