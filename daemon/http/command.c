#include "daemon/http/command.h"

#include "daemon/http/call.h"
#include "daemon/http/response.h"
#include "protocol/reader.h"
#include "protocol/words.h"

struct command_call {
    struct call call;
    enum verb verb;
};

static bool has_word(struct text words, struct text wanted)
{
    for (struct text word; (word = word_take(&words)).size;)
        if (text_equal(word, wanted))
            return true;
    return false;
}

/* Written by hand, since jansson took a tenth of the time of a PUT. */
static void add_id_and_due(struct buffer *out, struct text *words)
{
    buffer_add(out, TEXT("\"id\":"));
    buffer_add_quoted(out, word_take(words));
    buffer_add(out, TEXT(",\"due_ms\":"));
    buffer_add(out, word_take(words));
}

static void add_success(struct buffer *out, enum verb verb, struct text words)
{
    enum command_shape shape = command_specs[verb].shape;
    bool names_job = shape == SHAPE_JOB || shape == SHAPE_QUEUE_ID_WHEN;
    if (names_job) {
        add_id_and_due(out, &words);
        buffer_add(out, TEXT(","));
    }
    if (verb == VERB_PUT)
        buffer_add(out, has_word(words, TEXT("replaced")) ? TEXT("\"replaced\":true,")
                                                          : TEXT("\"replaced\":false,"));
    struct text count = word_take(&(struct text){words.data, words.size});
    if (names_job || verb == VERB_CANCEL)
        buffer_add(out,
                   has_word(words, TEXT("late")) ? TEXT("\"late\":true") : TEXT("\"late\":false"));
    else if (count.size)
        buffer_printf(out, "\"count\":%.*s", TEXT_ARGS(count));
}

static void add_existing(struct buffer *out, struct text words)
{
    buffer_add(out, TEXT("\"error\":\"exists\",\"message\":\"the queue has a job with this id, "
                         "and nothing has changed\","));
    add_id_and_due(out, &words);
    struct text ended = word_take(&words);
    if (ended.size)
        buffer_printf(out, ",\"ended\":\"%.*s\"", TEXT_ARGS(ended));
}

static void respond_words(struct command_call *call, bool exists, struct text words)
{
    struct buffer body = {0};
    buffer_add(&body, TEXT("{"));
    if (exists)
        add_existing(&body, words);
    else
        add_success(&body, call->verb, words);
    buffer_add(&body, TEXT("}\n"));
    respond_buffer(call->call.exchange, exists ? HTTP_STATUS_CONFLICT : HTTP_STATUS_OK, JSON_TYPE,
                   &body);
}

static json_t *describe_help(struct text reply)
{
    json_t *lines = json_array();
    for (const char *end; char_take(&reply, '#') && (end = memchr(reply.data, '\r', reply.size));) {
        char_take(&reply, ' ');
        size_t size = (size_t)(end - reply.data);
        json_array_append_new(lines, json_stringn(reply.data, size));
        reply = text_after(reply, size + strlen("\r\n"));
    }
    return json_pack("{s:o}", "help", lines);
}

static bool on_reply(struct call *call, struct text reply)
{
    struct exchange *exchange = call->exchange;
    struct text rest = reply;
    struct text first = word_take(&rest);
    rest = blanks_skip(rest);
    if (text_equal(first, TEXT("ERR")))
        respond_error_line(exchange, reply);
    else if (text_equal(first, TEXT("NOT_FOUND")))
        respond_error(exchange, HTTP_STATUS_NOT_FOUND, "not_found", "the queue has no such job");
    else if (text_starts_with(first, TEXT("#")))
        respond_object(exchange, HTTP_STATUS_OK, describe_help(reply));
    /* An id may start with a brace too. */
    else if (text_starts_with(rest, TEXT("{")) && rest.data[rest.size - 1] == '}')
        respond(exchange, HTTP_STATUS_OK, JSON_TYPE, rest);
    else
        respond_words((struct command_call *)call, text_equal(first, TEXT("EXISTS")), rest);
    return true;
}

static bool needs_a_connection(enum verb verb)
{
    return command_specs[verb].right == RIGHT_CONSUME || verb == VERB_AUTH || verb == VERB_QUIT;
}

static bool is_only_space(struct text text)
{
    for (size_t at = 0; at < text.size; at++)
        if (!is_blank(text.data[at]) && text.data[at] != '\r' && text.data[at] != '\n')
            return false;
    return true;
}

/* Read the body as the service will, to be sure that it runs one command and gives one reply.
 * Returns its verb, or VERB_COUNT after answering. */
static enum verb check_command(struct exchange *exchange, struct buffer *input)
{
    struct reader reader = {.payload_bytes_max = exchange->setup->payload_bytes_max};
    struct buffer replies = {0};
    struct request request;
    enum verb verb = VERB_COUNT;
    enum read_result result = READ_HANDLED;
    while (result == READ_HANDLED && !buffer_size(&replies))
        result = reader_next(&reader, input, true, &request, &replies);

    struct text reply = buffer_text(&replies);
    if (text_starts_with(reply, TEXT("ERR "))) {
        respond_error_line(exchange, (struct text){reply.data, reply.size - strlen("\r\n")});
    } else if (result != READ_REQUEST) {
        respond_error(exchange, HTTP_STATUS_BAD_REQUEST, "syntax",
                      "the body must be a command, such as: PUT orders id=A17 30m hello");
    } else if (!is_only_space(buffer_text(input))) {
        respond_error(exchange, HTTP_STATUS_BAD_REQUEST, "syntax",
                      "the body goes on after its command, so nothing was run; send one command "
                      "a request, and count a payload of several lines with bytes=");
    } else if (needs_a_connection(request.verb)) {
        respond_error(exchange, HTTP_STATUS_BAD_REQUEST, "unknown",
                      "%s works only on the protocol port; over HTTP, take jobs by webhook and "
                      "give a token in the Authorization header",
                      command_specs[request.verb].name.data);
    } else {
        verb = request.verb;
    }
    buffer_deinit(&replies);
    return verb;
}

void command_serve(struct exchange *exchange)
{
    /* HTTP has shown that the body is whole, so its last line needs no line end. */
    struct buffer *body = &exchange->request.body;
    buffer_add(body, TEXT("\n"));
    /* The reader rewrites what it reads, so it gets a copy of its own. */
    struct buffer input = {0};
    buffer_add(&input, buffer_text(body));
    enum verb verb = check_command(exchange, &input);
    buffer_deinit(&input);

    struct command_call *call = verb < VERB_COUNT ? call_create(exchange, sizeof *call) : NULL;
    if (!call)
        return;
    call->verb = verb;
    call->call.on_reply = on_reply;
    buffer_move(&call->call.command, body);
    call_start(&call->call);
}
