#include "client/lib/decode.h"

#include "protocol/names.h"
#include "protocol/words.h"

#include <stdarg.h>
#include <stdio.h>

_Static_assert(sizeof((struct delayq_reply *)0)->id > JOB_ID_BYTES_MAX, "an id must fit");
_Static_assert(sizeof((struct delayq_reply *)0)->message >= ERROR_BYTES_MAX, "an error must fit");

const char *delayq_status_text(enum delayq_status status)
{
    static const char *const texts[] = {
        [DELAYQ_OK] = "done",
        [DELAYQ_EXISTS] = "a job with this id exists",
        [DELAYQ_NOT_FOUND] = "no such job",
        [DELAYQ_REFUSED] = "refused by the server",
        [DELAYQ_INVALID] = "invalid argument",
        [DELAYQ_UNREACHABLE] = "the server is unreachable",
        [DELAYQ_UNKNOWN] = "the outcome is unknown",
        [DELAYQ_BUSY] = "too many commands await their replies",
        [DELAYQ_NO_MEMORY] = "out of memory",
        [DELAYQ_NO_JOB] = "no job came in time",
        [DELAYQ_STOPPED] = "the subscriber was stopped",
        [DELAYQ_UNAVAILABLE] = "the server cannot serve it now",
        [DELAYQ_PARTIAL] = "a shard was away, so only some queues were reached; try again",
    };
    return (size_t)status < sizeof texts / sizeof *texts ? texts[status] : "no such status";
}

const char *delayq_ending_text(enum delayq_ending ending)
{
    static const enum job_state states[] = {[DELAYQ_ENDED_DONE] = STATE_DONE,
                                            [DELAYQ_ENDED_CANCELLED] = STATE_CANCELLED,
                                            [DELAYQ_ENDED_EXPIRED] = STATE_EXPIRED,
                                            [DELAYQ_ENDED_PURGED] = STATE_PURGED};
    return ending >= DELAYQ_ENDED_DONE && ending <= DELAYQ_ENDED_PURGED ? state_name(states[ending])
                                                                        : NULL;
}

enum delayq_ending decode_ending(struct text word)
{
    enum delayq_ending ending = DELAYQ_ENDED_PURGED;
    while (ending != DELAYQ_NOT_ENDED && !text_equal(word, text_of(delayq_ending_text(ending))))
        ending--;
    return ending;
}

enum delayq_status reply_set(struct delayq_reply *reply, enum delayq_status status,
                             const char *format, ...)
{
    /* The strings are only emptied: zeroing them would cost as much as reading the reply. */
    memset(reply, 0, offsetof(struct delayq_reply, id));
    reply->status = status;
    reply->id[0] = reply->code[0] = reply->message[0] = '\0';
    if (format) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(reply->message, sizeof reply->message, format, arguments);
        va_end(arguments);
    }
    return status;
}

static void copy_text(char *to, size_t room, struct text text)
{
    *text_put(to, text.size < room ? text : text_cut(text, room - 1)) = '\0';
}

void reply_copy(struct delayq_reply *to, const struct delayq_reply *from)
{
    memcpy(to, from, offsetof(struct delayq_reply, id));
    copy_text(to->id, sizeof to->id, text_of(from->id));
    copy_text(to->code, sizeof to->code, text_of(from->code));
    copy_text(to->message, sizeof to->message, text_of(from->message));
}

bool decode_number(struct text *words, uint64_t *number)
{
    int64_t value = 0;
    bool is_number = number_read(word_take(words), &value);
    *number = (uint64_t)value;
    return is_number;
}

static bool decode_due(struct text *words, int64_t *due_ms)
{
    struct text word = word_take(words);
    bool negative = char_take(&word, '-');
    if (!number_read(word, due_ms))
        return false;
    *due_ms = negative ? -*due_ms : *due_ms;
    return true;
}

/* "<id> <due>" and flags. Flags that this version does not know are passed over. */
static bool decode_placement(struct text words, struct delayq_reply *reply)
{
    copy_text(reply->id, sizeof reply->id, word_take(&words));
    if (!decode_due(&words, &reply->due_ms))
        return false;
    while (words.size) {
        struct text flag = word_take(&words);
        reply->replaced |= text_equal(flag, TEXT("replaced"));
        reply->late |= text_equal(flag, TEXT("late"));
        if (reply->status == DELAYQ_EXISTS && !reply->ended)
            reply->ended = (uint8_t)decode_ending(flag);
    }
    return true;
}

static void set_plain(struct delayq_reply *reply, enum delayq_status status)
{
    reply_set(reply, status, NULL);
    copy_text(reply->message, sizeof reply->message, text_of(delayq_status_text(status)));
}

/* An id may start with a brace too, but then the line ends in a number or a flag. */
static bool decode_success(struct text words, struct delayq_reply *reply)
{
    reply_set(reply, DELAYQ_OK, NULL);
    if (words.size && words.data[0] == '{' && words.data[words.size - 1] == '}') {
        reply->json = words.data;
        reply->json_size = words.size;
        return true;
    }
    struct text rest = words, count = word_take(&rest);
    if (text_equal(rest, TEXT(" partial"))) {
        set_plain(reply, DELAYQ_PARTIAL);
        return decode_number(&count, &reply->count);
    }
    if (rest.size)
        return decode_placement(words, reply);
    reply->late = text_equal(words, TEXT("late"));
    return reply->late || !words.size || decode_number(&words, &reply->count);
}

static bool decode_exists(struct text words, struct delayq_reply *reply)
{
    set_plain(reply, DELAYQ_EXISTS);
    bool decoded = decode_placement(words, reply);
    if (reply->ended)
        snprintf(reply->message, sizeof reply->message,
                 "the job with this id has ended (%s), and will not fire",
                 delayq_ending_text(reply->ended));
    return decoded;
}

static void decode_error(struct text words, struct delayq_reply *reply)
{
    struct error_reply error = error_reply_parse(words);
    reply_set(reply, error.code == ERROR_UNAVAILABLE ? DELAYQ_UNAVAILABLE : DELAYQ_REFUSED, NULL);
    copy_text(reply->code, sizeof reply->code, error.code_name);
    copy_text(reply->message, sizeof reply->message, error.cause);
}

bool decode_reply(struct text line, struct delayq_reply *reply)
{
    struct text first = word_take(&line);
    line = blanks_skip(line);
    if (text_equal(first, TEXT("OK")))
        return decode_success(line, reply);
    if (text_equal(first, TEXT("EXISTS")))
        return decode_exists(line, reply);
    if (text_equal(first, TEXT("NOT_FOUND"))) {
        set_plain(reply, DELAYQ_NOT_FOUND);
        return true;
    }
    decode_error(line, reply);
    return text_equal(first, TEXT("ERR"));
}

bool decode_job_line(struct text line, struct job_frame *frame)
{
    uint64_t attempt, size;
    word_take(&line);
    if (!decode_number(&line, &frame->tag))
        return false;
    frame->queue = word_take(&line);
    frame->id = word_take(&line);
    if (!decode_due(&line, &frame->due_ms) || !decode_number(&line, &attempt) ||
        !decode_number(&line, &size) || size > PAYLOAD_BYTES_MAX)
        return false;
    frame->attempt = (uint32_t)attempt;
    frame->payload.size = size;
    frame->meta = blanks_skip(line);
    return true;
}
