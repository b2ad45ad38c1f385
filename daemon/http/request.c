/* Why a parser and not a server library: see "HTTP" in docs/architecture.md. */

#include "daemon/http/request.h"

#include "protocol/words.h"

#include <limits.h>

/* A part may come in several pieces. Headers after a chunked body are dropped. */
static int add_piece(http_parser *parser, enum head_part part, const char *data, size_t size)
{
    struct http_request *request = parser->data;
    if (request->part == PAST_HEAD)
        return 0;
    struct buffer *head = &request->head;
    if (request->part != part && !head->failed) {
        while (is_blank(head->memory[head->end - 1]))
            head->end--;
        buffer_add(head, TEXT("\0"));
    }
    request->part = part;
    buffer_add(head, (struct text){data, size});
    return 0;
}

static int on_url(http_parser *parser, const char *data, size_t size)
{
    return add_piece(parser, IN_URL, data, size);
}

static int on_name(http_parser *parser, const char *data, size_t size)
{
    return add_piece(parser, IN_NAME, data, size);
}

static int on_value(http_parser *parser, const char *data, size_t size)
{
    return add_piece(parser, IN_VALUE, data, size);
}

static int pause_at(http_parser *parser, enum parse_result result)
{
    ((struct http_request *)parser->data)->result = result;
    http_parser_pause(parser, true);
    return 0;
}

static void find_headers(struct http_request *request)
{
    const struct text names[HEADER_COUNT] = {
        [HEADER_HOST] = TEXT("Host"),
        [HEADER_ORIGIN] = TEXT("Origin"),
        [HEADER_SEC_FETCH_SITE] = TEXT("Sec-Fetch-Site"),
        [HEADER_AUTHORIZATION] = TEXT("Authorization"),
        [HEADER_EXPECT] = TEXT("Expect"),
        [HEADER_IDEMPOTENCY_KEY] = TEXT("Idempotency-Key"),
    };
    const char *end = request->head.memory + request->head.end;
    for (const char *at = request->head.memory; (at += strlen(at) + 1) < end;) {
        struct text name = text_of(at);
        at += name.size + 1;
        if (at >= end)
            break;
        for (enum http_header header = 0; header < HEADER_COUNT; header++)
            if (!request->headers[header] && text_equal_nocase(name, names[header]))
                request->headers[header] = at;
    }
}

static int on_head(http_parser *parser)
{
    struct http_request *request = parser->data;
    add_piece(parser, PAST_HEAD, "", 0);
    const char *url = request->head.failed ? "" : request->head.memory;
    struct http_parser_url parts = {0};
    http_parser_parse_url(url, strlen(url), false, &parts);
    request->path =
        (struct text){url + parts.field_data[UF_PATH].off, parts.field_data[UF_PATH].len};
    request->query =
        (struct text){url + parts.field_data[UF_QUERY].off, parts.field_data[UF_QUERY].len};
    if (!request->head.failed)
        find_headers(request);
    request->method = parser->method;
    request->keeps_alive = http_should_keep_alive(parser);
    request->body_bytes = parser->content_length == ULLONG_MAX ? 0 : parser->content_length;
    return pause_at(parser, PARSE_HEAD);
}

static int on_body(http_parser *parser, const char *data, size_t size)
{
    struct http_request *request = parser->data;
    if (parser->flags & F_CHUNKED)
        request->body_bytes += size;
    if (request->keeps_body)
        buffer_add(&request->body, (struct text){data, size});
    return 0;
}

static int on_end(http_parser *parser)
{
    return pause_at(parser, PARSE_END);
}

void http_request_reset(struct http_request *request)
{
    buffer_deinit(&request->head);
    buffer_deinit(&request->body);
    *request = (struct http_request){.body_bytes_max = request->body_bytes_max};
    http_parser_set_max_header_size(HEAD_BYTES_MAX);
    http_parser_init(&request->parser, HTTP_REQUEST);
    request->parser.data = request;
}

enum parse_result http_request_parse(struct http_request *request, struct text *input,
                                     struct error *err)
{
    static const http_parser_settings callbacks = {
        .on_url = on_url,
        .on_header_field = on_name,
        .on_header_value = on_value,
        .on_headers_complete = on_head,
        .on_body = on_body,
        .on_message_complete = on_end,
    };
    http_parser *parser = &request->parser;
    request->result = PARSE_MORE;
    http_parser_pause(parser, false);
    *input = text_after(*input, http_parser_execute(parser, &callbacks, input->data, input->size));
    enum http_errno error = HTTP_PARSER_ERRNO(parser);
    if (request->head.failed || request->body.failed)
        error_set(err, ERROR_FULL, "the daemon is out of memory");
    else if (error == HPE_HEADER_OVERFLOW)
        error_set(err, ERROR_SYNTAX, "the headers may have at most %d bytes", HEAD_BYTES_MAX);
    else if (error != HPE_OK && error != HPE_PAUSED)
        error_set(err, ERROR_SYNTAX, "this port speaks HTTP/1.1: %s",
                  http_errno_description(error));
    else if (request->result != PARSE_HEAD && request->body_bytes > request->body_bytes_max)
        error_set(err, ERROR_TOO_BIG, "a body may have at most %zu bytes here; see --max-payload",
                  request->body_bytes_max);
    else
        return request->result;
    return PARSE_ERROR;
}
