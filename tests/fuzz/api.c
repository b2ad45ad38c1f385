/* The input is a method, a path after /v1/, a line end and a body. The check of the body agrees
 * with jansson, however the body is cut up. A request that is accepted has the payload that jansson
 * reads, and names and headers that the protocol would take. */

#include "daemon/api/json_check.h"
#include "daemon/api/members.h"
#include "protocol/headers.h"
#include "protocol/names.h"
#include "tests/fuzz/targets.h"

#include <glib.h>
#include <jansson.h>

static bool passes_in_pieces(struct text body, uint8_t cuts, size_t *item_count)
{
    struct json_check check = {0};
    struct error err = {0};
    bool passes = true;
    for (struct text rest = body; passes && rest.size;) {
        input_piece(&rest, cuts);
        passes =
            json_check_more(&check, (struct text){body.data, body.size - rest.size}, false, &err);
    }
    passes = passes && json_check_more(&check, body, true, &err);
    must(passes || err.message[0]);
    *item_count = check.item_count;
    return passes;
}

/* NULL where jansson has narrower limits than the standard. */
static json_t *compare_with_jansson(struct text body, bool passes)
{
    if (text_starts_with(body, BYTE_ORDER_MARK))
        body = text_after(body, BYTE_ORDER_MARK.size);
    json_error_t error;
    json_t *value = json_loadb(body.data, body.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    while (body.size && is_json_space(body.data[0]))
        body = text_after(body, 1);
    if (passes && !value)
        must(!body.size || json_error_code(&error) == json_error_numeric_overflow ||
             json_error_code(&error) == json_error_null_byte_in_key ||
             strstr(error.text, "invalid Unicode"));
    /* jansson passes over a NUL after a number or a word. */
    if (!passes && value)
        must(body.size > 2 * (size_t)JSON_DEPTH_MAX || memchr(body.data, 0, body.size));
    return value;
}

static void check_request(const struct request *request, const json_t *object)
{
    struct error err;
    must(!request->queue.size || queue_name_check(request->queue, &err));
    must(!request->id.size || job_id_check(request->id, &err));
    must(!(request->given & ~command_specs[request->verb].options));
    struct text headers = request_text(request, OPTION_HEADER);
    const json_t *sent = json_object_get(object, "headers");
    size_t count = 0;
    for (struct header header; header_take(&headers, &header); count++)
        must(!sent || json_object_getn(sent, header.name.data, header.name.size));
    must(!sent || count == json_object_size(sent));

    const json_t *payload = json_object_get(object, "payload");
    if (json_is_string(payload)) {
        must(text_equal(request->payload,
                        (struct text){json_string_value(payload), json_string_length(payload)}));
    } else if (payload) {
        json_auto_t *stored = json_loadb(request->payload.data, request->payload.size,
                                         JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        must(json_equal(stored, payload));
    }
}

static void read_body(const struct api_context *context, struct text body)
{
    size_t item_count, count_in_pieces;
    bool passes = passes_in_pieces(body, 0, &item_count);
    for (uint8_t cuts = 1; cuts < 10; cuts += 6)
        must(passes_in_pieces(body, cuts, &count_in_pieces) == passes &&
             (!passes || count_in_pieces == item_count));
    json_auto_t *value = compare_with_jansson(body, passes);
    if (!passes)
        return;
    must(!value || json_array_size(value) == item_count);
    struct json_reader reader = json_reader_of((char *)body.data, body.size);
    bool is_batch = context->operation->takes_batch && json_enter(&reader, '[');
    for (size_t place = 0; place < (is_batch ? item_count : 1); place++) {
        struct request request;
        struct error err = {0};
        if (request_from_json(context, &reader, &request, &err))
            check_request(&request, is_batch ? json_array_get(value, place) : value);
        else
            must(err.message[0]);
    }
    must(json_peek(&reader) == (is_batch ? ']' : '\0'));
}

int fuzz_api(const uint8_t *data, size_t size)
{
    g_autofree char *copy = g_memdup2(data, size);
    struct text body = {copy, size};
    if (!size)
        return 0;
    struct text query = part_take(&body, '\n'), method = part_take(&query, ' ');
    if (!body.data || !query.data)
        return 0;
    struct api_context context = {.payload_bytes_max = 100};
    struct error err = {0};
    bool is_path = path_split(part_take(&query, '?'), &context.path);
    const struct operation *operation = is_path ? path_find(&context.path, operations()) : NULL;
    while (operation && !text_equal(method, text_of(method_name(operation->method))))
        operation = path_find(&context.path, operation + 1);
    context.operation = operation;
    struct request request;
    if (operation ? !path_decode(&context.path, operation, &err)
                  : !path_refuse(&context.path, &err))
        must(err.message[0]);
    else if (operation && operation_has_body(operation))
        read_body(&context, body);
    else if (request_from_query(&context, query, &request, &err))
        check_request(&request, NULL);
    return 0;
}
