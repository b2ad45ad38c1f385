#include "daemon/http/command.h"

#include "daemon/http/answer.h"
#include "protocol/reader.h"
#include "protocol/words.h"

#include <event2/buffer.h>

struct call {
    struct dialog dialog;
    enum verb verb;
};

static bool has_word(struct text words, struct text wanted)
{
    for (struct text word; (word = word_take(&words)).size;)
        if (text_equal(word, wanted))
            return true;
    return false;
}

static json_int_t take_integer(struct text *words)
{
    struct text word = word_take(words);
    bool is_negative = char_take(&word, '-');
    int64_t number = 0;
    number_read(word, &number);
    return is_negative ? -number : number;
}

static json_t *take_id_and_due(struct text *words)
{
    struct text id = word_take(words);
    return json_pack("{s:s%,s:I}", "id", id.data, id.size, "due_ms", take_integer(words));
}

static json_t *with_flag(json_t *object, struct text words, const char *flag)
{
    json_object_set_new(object, flag, json_boolean(has_word(words, text_of(flag))));
    return object;
}

static json_t *describe_success(enum verb verb, struct text words)
{
    enum command_shape shape = command_specs[verb].shape;
    if (shape == SHAPE_JOB || shape == SHAPE_QUEUE_ID_WHEN) {
        json_t *object = take_id_and_due(&words);
        if (verb == VERB_PUT)
            with_flag(object, words, "replaced");
        return with_flag(object, words, "late");
    }
    if (verb == VERB_CANCEL)
        return with_flag(json_object(), words, "late");
    return words.size ? json_pack("{s:I}", "count", take_integer(&words)) : json_object();
}

static json_t *describe_clash(struct text words)
{
    json_t *object = json_pack("{s:s,s:s}", "error", "exists", "message",
                               "the queue has a job with this id, and nothing has changed");
    json_object_update_new(object, take_id_and_due(&words));
    struct text ended = word_take(&words);
    if (ended.size)
        json_object_set_new(object, "ended", json_stringn(ended.data, ended.size));
    return object;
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

static bool hear(struct dialog *dialog, struct text reply)
{
    struct peer *peer = dialog->peer;
    struct text rest = reply;
    struct text first = word_take(&rest);
    rest = blanks_skip(rest);
    if (text_equal(first, TEXT("ERR")))
        answer_error_line(peer, reply);
    else if (text_equal(first, TEXT("NOT_FOUND")))
        answer_error(peer, HTTP_NOTFOUND, "not_found", "the queue has no such job");
    else if (text_equal(first, TEXT("EXISTS")))
        answer_object(peer, HTTP_CONFLICT, describe_clash(rest));
    else if (text_starts_with(first, TEXT("#")))
        answer_object(peer, HTTP_OK, describe_help(reply));
    /* An id may start with a brace too. */
    else if (text_starts_with(rest, TEXT("{")) && rest.data[rest.size - 1] == '}')
        answer_send(peer, HTTP_OK, JSON_TYPE, rest);
    else
        answer_object(peer, HTTP_OK, describe_success(((struct call *)dialog)->verb, rest));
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
static enum verb vet(const struct visit *visit, struct buffer *input)
{
    struct peer *peer = visit->peer;
    struct reader reader = {.payload_bytes_max = visit->payload_bytes_max};
    struct buffer replies = {0};
    struct request request;
    enum verb verb = VERB_COUNT;
    enum read_result result = READ_HANDLED;
    while (result == READ_HANDLED && !buffer_size(&replies))
        result = reader_next(&reader, input, true, &request, &replies);

    struct text reply = buffer_text(&replies);
    if (text_starts_with(reply, TEXT("ERR "))) {
        answer_error_line(peer, (struct text){reply.data, reply.size - strlen("\r\n")});
    } else if (result != READ_REQUEST) {
        answer_error(peer, HTTP_BADREQUEST, "syntax",
                     "the body must be a command, such as: PUT orders id=A17 30m hello");
    } else if (!is_only_space(buffer_text(input))) {
        answer_error(peer, HTTP_BADREQUEST, "syntax",
                     "the body goes on after its command, so nothing was run; send one command "
                     "a request, and count a payload of several lines with bytes=");
    } else if (needs_a_connection(request.verb)) {
        answer_error(peer, HTTP_BADREQUEST, "unknown",
                     "%s works only on the protocol port; over HTTP, take jobs by webhook and "
                     "give a token in the Authorization header",
                     command_specs[request.verb].name.data);
    } else {
        verb = request.verb;
    }
    buffer_deinit(&replies);
    return verb;
}

/* HTTP has shown that the body is whole, so its last line needs no line end. */
static void copy_body(struct buffer *to, struct evbuffer *body)
{
    size_t size = evbuffer_get_length(body);
    char *room = buffer_reserve(to, size + 1);
    if (!room)
        return;
    evbuffer_copyout(body, room, size);
    room[size] = '\n';
    to->end += size + 1;
}

void command_serve(const struct visit *visit)
{
    struct evbuffer *body = evhttp_request_get_input_buffer(peer_request(visit->peer));
    /* The reader rewrites what it reads, so it gets a copy of its own. */
    struct buffer input = {0};
    copy_body(&input, body);
    enum verb verb = vet(visit, &input);
    buffer_deinit(&input);

    struct call *call = verb < VERB_COUNT ? dialog_create(visit, sizeof *call) : NULL;
    if (!call)
        return;
    call->verb = verb;
    call->dialog.hear = hear;
    copy_body(&call->dialog.command, body);
    evbuffer_drain(body, evbuffer_get_length(body));
    dialog_start(&call->dialog);
}
