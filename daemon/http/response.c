#include "daemon/http/response.h"

#include "protocol/json.h"
#include "protocol/names.h"

#include <glib.h>
#include <stdarg.h>
#include <time.h>

#define FIXED_HEADERS                                                                              \
    "Cache-Control: no-store\r\n"                                                                  \
    "Cross-Origin-Resource-Policy: same-origin\r\n"                                                \
    "X-Content-Type-Options: nosniff\r\n"
/* JSON is never run or drawn as a page, and these would double the size of a small answer. */
#define PAGE_HEADERS                                                                               \
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "           \
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "                    \
    "frame-ancestors 'none'; require-trusted-types-for 'script'\r\n"                               \
    "Referrer-Policy: same-origin\r\n"
#define JSON_HEADERS "X-Frame-Options: DENY\r\n"

enum { HEAD_BYTES_USUAL = 384 };

static const enum http_status error_statuses[ERROR_COUNT] = {
    [ERROR_SYNTAX] = HTTP_STATUS_BAD_REQUEST,
    [ERROR_UNKNOWN] = HTTP_STATUS_BAD_REQUEST,
    [ERROR_RANGE] = HTTP_STATUS_BAD_REQUEST,
    [ERROR_TOO_BIG] = HTTP_STATUS_PAYLOAD_TOO_LARGE,
    [ERROR_FULL] = HTTP_STATUS_INSUFFICIENT_STORAGE,
    [ERROR_AUTH] = HTTP_STATUS_UNAUTHORIZED,
    [ERROR_DENIED] = HTTP_STATUS_FORBIDDEN,
    [ERROR_IO] = HTTP_STATUS_INTERNAL_SERVER_ERROR,
    [ERROR_UNAVAILABLE] = HTTP_STATUS_SERVICE_UNAVAILABLE,
    [ERROR_REPEAT] = HTTP_STATUS_CONFLICT,
    [ERROR_GAP] = HTTP_STATUS_CONFLICT,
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
    buffer_reserve(out, HEAD_BYTES_USUAL + body.size);
    buffer_add(out, TEXT("HTTP/1.1 "));
    buffer_add_number(out, status);
    buffer_add(out, TEXT(" "));
    buffer_add(out, text_of(http_status_str(status)));
    buffer_add(out, TEXT("\r\n" FIXED_HEADERS));
    buffer_add(out, strcmp(type, JSON_TYPE) == 0 ? TEXT(JSON_HEADERS) : TEXT(PAGE_HEADERS));
    buffer_add(out, text_of(date_header()));
    buffer_add(out, exchange->closes ? TEXT("Connection: close\r\n")
                                     : TEXT("Connection: keep-alive\r\n"));
    if (status == HTTP_STATUS_UNAUTHORIZED)
        buffer_add(out, TEXT("WWW-Authenticate: Bearer realm=\"delayq\"\r\n"));
    if (exchange->header)
        buffer_add(out, text_of(exchange->header));
    buffer_add(out, TEXT("Content-Type: "));
    buffer_add(out, text_of(type));
    buffer_add(out, TEXT("\r\nContent-Length: "));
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

static void add_error(struct buffer *body, const char *code, struct text message)
{
    struct buffer printable = {0};
    buffer_add_printable(&printable, message);
    json_add_opening(body, NULL, "{");
    json_add_text(body, "error", text_of(code));
    json_add_text(body, "message", buffer_text(&printable));
    buffer_add(body, TEXT("}"));
    buffer_deinit(&printable);
}

bool respond_error(struct exchange *exchange, enum http_status status, const char *code,
                   const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct buffer body = {0};
    add_error(&body, code, text_of(message));
    buffer_add(&body, TEXT("\n"));
    respond_buffer(exchange, status, JSON_TYPE, &body);
    return false;
}

bool respond_wrong_method(struct exchange *exchange, const char *allowed)
{
    g_autofree char *header = g_strdup_printf("Allow: %s\r\n", allowed);
    exchange->header = header;
    respond_error(exchange, HTTP_STATUS_METHOD_NOT_ALLOWED, "unknown", "this path takes %s",
                  allowed);
    exchange->header = NULL;
    return false;
}

static void add_ended_leases(struct buffer *body, struct text words)
{
    add_error(body, "not_found",
              TEXT("the leases of these receipts had ended; any others took effect"));
    json_reopen(body);
    json_add_opening(body, "receipts", "[");
    for (struct lease_name name; lease_name_take(&words, &name);)
        json_add_text(body, NULL, name.word);
    buffer_add(body, TEXT("]}"));
}

enum http_status response_add_result(struct buffer *body, const struct result *result)
{
    if (result->status == STATUS_ERROR) {
        add_error(body, error_names[result->code], result->data);
        return error_statuses[result->code];
    }
    if (result->status == STATUS_NOT_FOUND && command_specs[result->verb].route == ROUTE_TAGS) {
        add_ended_leases(body, result->data);
        return HTTP_STATUS_NOT_FOUND;
    }
    if (result->status == STATUS_NOT_FOUND) {
        add_error(body, "not_found", TEXT("the queue has no such job"));
        return HTTP_STATUS_NOT_FOUND;
    }
    result_add_json(body, result);
    if (!result->is_partial)
        return result->status == STATUS_OK ? HTTP_STATUS_OK : HTTP_STATUS_CONFLICT;
    json_reopen(body);
    json_add_text(body, "error", text_of(error_names[ERROR_UNAVAILABLE]));
    json_add_text(body, "message", TEXT("a shard was away; send the request again"));
    buffer_add(body, TEXT("}"));
    return HTTP_STATUS_SERVICE_UNAVAILABLE;
}

void respond_result(struct exchange *exchange, const struct result *result)
{
    if (result->status == STATUS_OK && result_kind_of(result) == RESULT_DOCUMENT) {
        respond(exchange, HTTP_STATUS_OK, JSON_TYPE, result->data);
        return;
    }
    struct buffer body = {0};
    enum http_status status = response_add_result(&body, result);
    buffer_add(&body, TEXT("\n"));
    respond_buffer(exchange, status, JSON_TYPE, &body);
}

void respond_with_error(struct exchange *exchange, const struct error *err)
{
    struct result result = result_of_error(err);
    respond_result(exchange, &result);
}
