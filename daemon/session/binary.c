#include "daemon/session/binary.h"

#include "protocol/rules.h"

#include <assert.h>

/* Each is in the machine's byte order, has no padding, and is followed by its texts. */
struct head {
    uint32_t size;
    uint32_t verb;
};

struct request_head {
    struct head head;
    uint64_t given, cleared;
    int64_t when_us;
    uint32_t payload_size, words_size;
    uint8_t queue_size, id_size;
    uint16_t token_prefix_size;
    uint8_t when_kind, queue_is_prefix;
    uint16_t rights;
};

struct result_head {
    struct head head;
    int64_t number;
    uint8_t status, code, state, is_replaced, is_late, is_partial, has_more, has_entries;
};
static_assert(sizeof(struct result_head) <= RESULT_HEADROOM_BYTES, "a page is not copied");

struct job_head {
    struct head head;
    uint64_t tag;
    int64_t due_ms;
    uint32_t attempt;
    uint8_t queue_size, id_size;
    uint16_t meta_size;
};

static struct text text_take(struct text *bytes, size_t size)
{
    assert(size <= bytes->size);
    struct text taken = {bytes->data, size};
    *bytes = text_after(*bytes, size);
    return taken;
}

#define TAKE_INTO(value, bytes)                                                                    \
    memcpy(&(value), text_take(bytes, sizeof(value)).data, sizeof(value))

struct text binary_take(struct text *bytes)
{
    struct head head = {0};
    if (bytes->size >= sizeof head)
        memcpy(&head, bytes->data, sizeof head);
    return text_take(bytes, head.size <= bytes->size ? head.size : 0);
}

enum verb binary_verb(struct text message)
{
    struct head head;
    TAKE_INTO(head, &message);
    return (enum verb)head.verb;
}

/* The first part starts with `head`, which gets the size of them all. */
static void add_message(struct buffer *out, struct head *head, const struct text *parts,
                        size_t count)
{
    size_t size = 0;
    for (size_t at = 0; at < count; at++)
        size += parts[at].size;
    head->size = (uint32_t)size;
    char *to = buffer_reserve(out, size);
    for (size_t at = 0; to && at < count; at++)
        to = text_put(to, parts[at]);
    if (to)
        buffer_fill_to(out, to);
}

/* A text has its size there. */
static size_t value_size(enum option_name option)
{
    enum option_kind kind = option_specs[option].kind;
    return kind == KIND_RATE || kind == KIND_WHEN ? sizeof(union value) : sizeof(int64_t);
}

void binary_add_request(struct buffer *out, const struct request *request)
{
    struct request_head head = {
        .head.verb = request->verb,
        .given = request->given,
        .cleared = request->cleared,
        .when_us = request->when.us,
        .payload_size = (uint32_t)request->payload.size,
        .queue_size = (uint8_t)request->queue.size,
        .id_size = (uint8_t)request->id.size,
        .words_size = (uint32_t)request->words.size,
        .token_prefix_size = (uint16_t)request->token_prefix.size,
        .when_kind = (uint8_t)request->when.kind,
        .queue_is_prefix = request->queue_is_prefix,
        .rights = (uint16_t)request->rights,
    };
    struct text parts[6 + 2 * OPTION_COUNT], *part = parts;
    *part++ = BYTES_OF(head);
    *part++ = request->queue;
    *part++ = request->id;
    *part++ = request->words;
    *part++ = request->token_prefix;
    *part++ = request->payload;
    for (uint64_t set = request->given & ~request->cleared; set; set &= set - 1) {
        enum option_name option = (enum option_name)__builtin_ctzll(set);
        const union value *value = &request->options[option];
        *part++ = option_is_text(option) ? BYTES_OF(value->text.size)
                                         : (struct text){(const char *)value, value_size(option)};
        if (option_is_text(option))
            *part++ = value->text;
    }
    add_message(out, &head.head, parts, (size_t)(part - parts));
}

void binary_read_request(struct text message, struct request *request)
{
    struct request_head head;
    TAKE_INTO(head, &message);
    request->verb = (enum verb)head.head.verb;
    request->given = head.given;
    request->cleared = head.cleared;
    request->when = (struct when){(enum when_kind)head.when_kind, head.when_us};
    request->queue_is_prefix = head.queue_is_prefix;
    request->rights = head.rights;
    request->queue = text_take(&message, head.queue_size);
    request->id = text_take(&message, head.id_size);
    request->words = text_take(&message, head.words_size);
    request->token_prefix = text_take(&message, head.token_prefix_size);
    request->payload = text_take(&message, head.payload_size);
    for (uint64_t set = head.given & ~head.cleared; set; set &= set - 1) {
        enum option_name option = (enum option_name)__builtin_ctzll(set);
        union value *value = &request->options[option];
        text_put((char *)value, text_take(&message, value_size(option)));
        if (option_is_text(option))
            value->text = text_take(&message, (size_t)value->number);
    }
}

void binary_add_result(struct buffer *out, const struct result *result)
{
    struct result_head head = {
        {(uint32_t)(sizeof head + result->data.size), result->verb},
        result->number,
        (uint8_t)result->status,
        (uint8_t)result->code,
        (uint8_t)result->state,
        result->is_replaced,
        result->is_late,
        result->is_partial,
        result->has_more,
        result->has_entries,
    };
    buffer_add(out, BYTES_OF(head));
    if (result->source)
        buffer_move(out, result->source);
    else
        buffer_add(out, result->data);
}

struct result binary_read_result(struct text message)
{
    struct result_head head;
    TAKE_INTO(head, &message);
    return (struct result){
        (enum verb)head.head.verb,
        (enum status)head.status,
        (enum error_code)head.code,
        (enum job_state)head.state,
        head.is_replaced,
        head.is_late,
        head.is_partial,
        head.has_more,
        head.has_entries,
        head.number,
        .data = message,
    };
}

void binary_add_job(struct buffer *out, const struct job_frame *frame)
{
    struct job_head head = {{.verb = VERB_COUNT},
                            frame->tag,
                            frame->due_ms,
                            frame->attempt,
                            (uint8_t)frame->queue.size,
                            (uint8_t)frame->id.size,
                            (uint16_t)frame->meta.size};
    struct text parts[] = {BYTES_OF(head), frame->queue, frame->id, frame->meta, frame->payload};
    add_message(out, &head.head, parts, sizeof parts / sizeof *parts);
}

struct job_frame binary_read_job(struct text message)
{
    struct job_head head;
    TAKE_INTO(head, &message);
    struct job_frame frame = {.tag = head.tag, .due_ms = head.due_ms, .attempt = head.attempt};
    frame.queue = text_take(&message, head.queue_size);
    frame.id = text_take(&message, head.id_size);
    frame.meta = text_take(&message, head.meta_size);
    frame.payload = message;
    return frame;
}

static enum read_result decode(struct reader *reader, struct buffer *input, bool ended,
                               struct request *request, struct buffer *replies)
{
    struct text rest = buffer_text(input);
    struct text message = binary_take(&rest);
    if (!message.size)
        return ended ? READ_CLOSE : READ_MORE;
    binary_read_request(message, request);
    buffer_take(input, message.size);
    /* Another node may allow more, but this one's journal has set space aside by its own limit. */
    struct error err;
    if (request->payload.size <= reader->payload_bytes_max ||
        request_check(request, reader->payload_bytes_max, &err))
        return READ_REQUEST;
    struct result result = result_of_error(&err);
    result.verb = request->verb;
    binary_add_result(replies, &result);
    return READ_HANDLED;
}

const struct codec binary_codec = {decode, binary_add_result, binary_add_job, NULL};
