#include "daemon/http/api.h"

#include "daemon/http/call.h"
#include "daemon/http/response.h"
#include "protocol/json.h"

#include <glib.h>

/* Room for a full batch, or for a payload with each character past ASCII written as an escape. */
enum { BODY_BYTES_MIN = 8 * 1024 * 1024, BODY_BYTES_PER_PAYLOAD_BYTE = 3 };

static const enum http_method http_methods[] = {
    [METHOD_POST] = HTTP_POST,     [METHOD_PUT] = HTTP_PUT, [METHOD_PATCH] = HTTP_PATCH,
    [METHOD_DELETE] = HTTP_DELETE, [METHOD_GET] = HTTP_GET,
};

static bool refuse_path(struct exchange *exchange, bool is_well_formed)
{
    const struct api_path *path = &exchange->api.path;
    const struct operation *operation = is_well_formed ? path_find(path, operations()) : NULL;
    if (!operation) {
        struct error err;
        path_refuse(path, &err);
        return respond_error(exchange, HTTP_STATUS_NOT_FOUND, "unknown", "%s", err.message);
    }
    g_autoptr(GString) allowed = g_string_new("");
    for (; operation; operation = path_find(path, operation + 1))
        g_string_append_printf(allowed, "%s%s%s", allowed->len ? ", " : "",
                               method_name(operation->method),
                               operation->method == METHOD_GET ? ", HEAD" : "");
    return respond_wrong_method(exchange, allowed->str);
}

bool api_admit(struct exchange *exchange)
{
    struct http_request *request = &exchange->request;
    struct api_context *context = &exchange->api;
    *context = (struct api_context){.payload_bytes_max = exchange->setup->payload_bytes_max};
    if (!path_split(text_after(request->path, strlen(API_PREFIX)), &context->path))
        return refuse_path(exchange, false);
    enum http_method method = request->method == HTTP_HEAD ? HTTP_GET : request->method;
    const struct operation *operation = path_find(&context->path, operations());
    while (operation && http_methods[operation->method] != method)
        operation = path_find(&context->path, operation + 1);
    if (!operation)
        return refuse_path(exchange, true);
    context->operation = operation;
    exchange->json = (struct json_check){0};
    request->body_bytes_max =
        MAX(BODY_BYTES_MIN, request->body_bytes_max * BODY_BYTES_PER_PAYLOAD_BYTE);
    return true;
}

bool api_check_body(struct exchange *exchange, struct error *err)
{
    return json_check_more(&exchange->json, buffer_text(&exchange->request.body), false, err);
}

struct api_call {
    struct call call;
    struct json_reader reader;
};

static bool make_request(struct call *call, struct request *request, struct error *err)
{
    struct exchange *exchange = call->exchange;
    return operation_has_body(exchange->api.operation)
               ? request_from_json(&exchange->api, &((struct api_call *)call)->reader, request, err)
               : request_from_query(&exchange->api, exchange->request.query, request, err);
}

static bool makes_job(const struct operation *operation)
{
    return command_specs[operation->verb].shape == SHAPE_JOB;
}

static enum http_status add_result(struct exchange *exchange, const struct result *result)
{
    const struct operation *operation = exchange->api.operation;
    enum http_status status = response_add_result(&exchange->body, result);
    return status == HTTP_STATUS_OK && makes_job(operation) &&
                   (operation->takes_batch || !result->is_replaced)
               ? HTTP_STATUS_CREATED
               : status;
}

static bool on_result(struct call *call, const struct result *result)
{
    struct exchange *exchange = call->exchange;
    if (makes_job(exchange->api.operation)) {
        enum http_status status = add_result(exchange, result);
        buffer_add(&exchange->body, TEXT("\n"));
        respond_buffer(exchange, status, JSON_TYPE, &exchange->body);
    } else {
        respond_result(exchange, result);
    }
    return true;
}

struct batch_call {
    struct api_call api;
    struct text key;
    size_t made_count, answered_count;
    /* The ids that come from the key. A session has only so many requests at a time. */
    char ids[PREPARED_COMMANDS_MAX][JOB_ID_BYTES_MAX + sizeof ":" + NUMBER_BYTES_MAX];
};

static bool make_batch_request(struct call *call, struct request *request, struct error *err)
{
    struct batch_call *batch = (struct batch_call *)call;
    size_t place = batch->made_count++;
    if (batch->key.size) {
        char *id = batch->ids[place % PREPARED_COMMANDS_MAX];
        char *end = number_put(text_put(text_put(id, batch->key), TEXT(":")), (int64_t)place);
        call->exchange->api.default_id = (struct text){id, (size_t)(end - id)};
    }
    const char *start = batch->api.reader.at;
    bool is_valid = make_request(call, request, err);
    call->decoded_bytes += (size_t)(batch->api.reader.at - start);
    return is_valid;
}

static void end_batch(struct exchange *exchange)
{
    buffer_add(&exchange->body, TEXT("]\n"));
    respond_buffer(exchange, HTTP_STATUS_OK, JSON_TYPE, &exchange->body);
}

static bool on_batch_result(struct call *call, const struct result *result)
{
    struct exchange *exchange = call->exchange;
    struct buffer *body = &exchange->body;
    enum http_status status = add_result(exchange, result);
    json_reopen(body);
    json_add_number(body, "status", status);
    buffer_add(body, TEXT("}"));
    if (++((struct batch_call *)call)->answered_count < exchange->json.item_count)
        return false;
    end_batch(exchange);
    return true;
}

static void serve_batch(struct exchange *exchange, struct json_reader reader)
{
    static const struct call_kind kind = {sizeof(struct batch_call), make_batch_request,
                                          on_batch_result, NULL};
    buffer_add(&exchange->body, TEXT("["));
    if (!exchange->json.item_count) {
        end_batch(exchange);
        return;
    }
    struct batch_call *batch = call_create(exchange, &kind);
    batch->api.reader = reader;
    batch->key = exchange->api.default_id;
    call_ask(&batch->api.call, exchange->json.item_count);
}

/* For a command that takes one receipt: it is run for each. */
struct receipts {
    struct api_call api;
    struct request request;
    struct text unsent;
    size_t unanswered_count;
    struct buffer ended;
};

static bool make_receipt_request(struct call *call, struct request *request, struct error *err)
{
    struct receipts *receipts = (struct receipts *)call;
    if (!receipts->unanswered_count) {
        if (!make_request(call, &receipts->request, err))
            return false;
        struct text words = receipts->unsent = receipts->request.words;
        for (word_take(&words); word_take(&words).size;)
            receipts->unanswered_count++;
        call_ask(call, receipts->unanswered_count++);
    }
    *request = receipts->request;
    request->words = word_take(&receipts->unsent);
    return true;
}

static bool on_receipt_result(struct call *call, const struct result *result)
{
    struct receipts *receipts = (struct receipts *)call;
    if (result->status == STATUS_ERROR)
        return on_result(call, result);
    if (result->status == STATUS_NOT_FOUND)
        word_add(&receipts->ended, result->data);
    if (--receipts->unanswered_count)
        return false;
    struct text ended = buffer_text(&receipts->ended);
    if (receipts->ended.failed)
        respond_nothing(call->exchange);
    else
        respond_result(call->exchange,
                       &(struct result){result->verb, ended.size ? STATUS_NOT_FOUND : STATUS_OK,
                                        .data = ended});
    return true;
}

static void deinit_receipts(struct call *call)
{
    buffer_deinit(&((struct receipts *)call)->ended);
}

/* The header's standard puts the key in double quotes, and most clients do not. */
static bool read_key(struct exchange *exchange, struct error *err)
{
    const char *header = exchange->request.headers[HEADER_IDEMPOTENCY_KEY];
    if (!header || !exchange->api.operation->takes_batch)
        return true;
    struct text key = text_of(header);
    if (key.size >= 2 && header[0] == '"' && header[key.size - 1] == '"')
        key = (struct text){header + 1, key.size - 2};
    exchange->api.default_id = key;
    return (key.size && key.size <= JOB_ID_BYTES_MAX) ||
           error_set(err, ERROR_SYNTAX, "Idempotency-Key stands for an id, so it has 1 to %d bytes",
                     JOB_ID_BYTES_MAX);
}

/* A filter or a dry-run in the wrong place must not be passed over. */
static bool check_places(const struct exchange *exchange, struct json_reader *reader,
                         struct error *err)
{
    const struct operation *operation = exchange->api.operation;
    const char *method = method_name(operation->method);
    if (operation_has_body(operation))
        return !exchange->request.query.size ||
               error_set(err, ERROR_SYNTAX, "a %s has no query; give its members in a JSON body",
                         method);
    struct json_reader inside = *reader;
    return !json_peek(reader) || (json_enter(&inside, '{') && json_peek(&inside) == '}') ||
           error_set(err, ERROR_SYNTAX, "a %s has no body; give its members in the query", method);
}

void api_serve(struct exchange *exchange)
{
    static const struct call_kind kind = {sizeof(struct api_call), make_request, on_result, NULL};
    static const struct call_kind for_each_receipt = {sizeof(struct receipts), make_receipt_request,
                                                      on_receipt_result, deinit_receipts};
    struct api_context *context = &exchange->api;
    struct text body = buffer_text(&exchange->request.body);
    struct json_reader reader = json_reader_of((char *)body.data, body.size);
    struct error err;
    if (!json_check_more(&exchange->json, body, true, &err) ||
        !path_decode(&context->path, context->operation, &err) ||
        !check_places(exchange, &reader, &err) || !read_key(exchange, &err)) {
        respond_with_error(exchange, &err);
    } else if (context->operation->takes_batch && json_enter(&reader, '[')) {
        serve_batch(exchange, reader);
    } else {
        bool takes_one = command_specs[context->operation->verb].shape == SHAPE_TAG_WHEN;
        struct api_call *call = call_create(exchange, takes_one ? &for_each_receipt : &kind);
        call->reader = reader;
        call_ask(&call->call, 1);
    }
}
