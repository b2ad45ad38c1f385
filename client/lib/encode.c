#include "client/lib/encode.h"

#include "protocol/names.h"

#include <inttypes.h>

static bool is_letter(char byte)
{
    return ascii_lower(byte) >= 'a' && ascii_lower(byte) <= 'z';
}

static void add_word(struct buffer *out, struct text word)
{
    char *room = buffer_reserve(out, word.size + 1);
    if (room) {
        *room = ' ';
        text_put(room + 1, word);
        out->end += word.size + 1;
    }
}

static void add_quoted(struct buffer *out, struct text value)
{
    buffer_add(out, TEXT("\""));
    for (size_t i = 0; i < value.size; i++) {
        char byte = value.data[i];
        if (byte == '"' || byte == '\\')
            buffer_add(out, TEXT("\\"));
        buffer_add(out, byte == '\r' || byte == '\n' ? TEXT(" ") : (struct text){&byte, 1});
    }
    buffer_add(out, TEXT("\""));
}

static void add_value(struct buffer *out, const char *value)
{
    size_t plain = strcspn(value, " \t\"\\");
    if (value[plain])
        add_quoted(out, text_of(value));
    else
        buffer_add(out, (struct text){value, plain});
}

static bool add_option(struct buffer *out, const char *option, struct error *err)
{
    size_t name_size = 0;
    while (option[name_size] == '-' || is_letter(option[name_size]))
        name_size++;
    if (name_size == 0 || option[name_size] != '=' || strpbrk(option, "\r\n"))
        return error_set(err, ERROR_SYNTAX, "the option '%s' is not name=value on one line",
                         EXCERPT(text_of(option)));
    if (text_equal_nocase((struct text){option, name_size}, TEXT("bytes")))
        return error_set(err, ERROR_SYNTAX, "give payload_size in place of the option bytes=");
    add_word(out, (struct text){option, name_size + 1});
    add_value(out, option + name_size + 1);
    return true;
}

/* `lead` is the space before it, and any name of an option. */
static bool add_time_text(struct buffer *out, struct text lead, const char *when, struct error *err)
{
    struct text text = text_of(when);
    if (!text.size || strpbrk(when, "\"\\") || when[strcspn(when, " =")] == '=' ||
        !text_is_printable(text))
        return error_set(err, ERROR_SYNTAX, "'%s' is not a time, such as 30m or 2027-03-01T09:00Z",
                         EXCERPT(text));
    buffer_add(out, lead);
    add_value(out, when);
    return true;
}

static bool has_time(const struct delayq_command *command)
{
    return command->when || command->delay_ms || command->at_unix_ms;
}

static bool add_time(struct buffer *out, const struct delayq_command *command, struct error *err)
{
    if ((command->when != NULL) + (command->delay_ms != 0) + (command->at_unix_ms != 0) > 1)
        return error_set(err, ERROR_SYNTAX, "give only one of when, delay_ms and at_unix_ms");
    if (command->when)
        return add_time_text(out, TEXT(" "), command->when, err);
    add_word(out, command->at_unix_ms ? TEXT("@") : TEXT(""));
    buffer_add_number(out, command->at_unix_ms ? command->at_unix_ms : command->delay_ms);
    buffer_add(out, TEXT("ms"));
    return true;
}

static bool add_verb(struct buffer *out, struct text verb, struct error *err)
{
    size_t letters = 0;
    while (letters < verb.size && is_letter(verb.data[letters]))
        letters++;
    if (!letters || letters < verb.size)
        return error_set(err, ERROR_SYNTAX, "the verb must be one word, such as PUT");
    if (text_equal_nocase(verb, TEXT("SUB")) || text_equal_nocase(verb, TEXT("UNSUB")))
        return error_set(err, ERROR_SYNTAX,
                         "the library sends %s itself: use a subscriber, or delayq_subscribe",
                         verb.data);
    buffer_add(out, verb);
    return true;
}

static bool add_names(struct buffer *out, const struct delayq_command *command, struct text verb,
                      bool is_job, struct error *err)
{
    /* For these an id is a filter, and needs no one queue. */
    bool is_search =
        text_equal_nocase(verb, TEXT("HISTORY")) || text_equal_nocase(verb, TEXT("QUEUES"));
    bool names_job = is_job || (command->id && !is_search);
    /* Without its queue, the words after it would each be taken for the one before. */
    if (command->queue || names_job || text_equal_nocase(verb, TEXT("HISTORY"))) {
        struct text queue = text_of(command->queue ? command->queue : "");
        if (names_job ? !queue_name_check(queue, err) : !queue_pattern_check(command->queue, err))
            return false;
        add_word(out, queue);
    }
    if (!command->id)
        return true;
    struct text id = text_of(command->id);
    if (!job_id_check(id, err))
        return false;
    /* REVIVE would take an id such as prefix=a for that option. */
    bool as_option = is_job || is_search ||
                     (strchr(command->id, '=') && text_equal_nocase(verb, TEXT("REVIVE")));
    add_word(out, as_option ? TEXT("id=") : id);
    if (as_option)
        add_value(out, command->id);
    return true;
}

static bool fits_on_line(size_t size, struct error *err)
{
    return size <= LINE_BYTES_MAX ||
           error_set(err, ERROR_TOO_BIG, "a command without its payload is at most %d bytes",
                     LINE_BYTES_MAX);
}

static bool end_line(struct buffer *out, size_t start, struct error *err)
{
    buffer_add(out, TEXT("\r\n"));
    return fits_on_line(buffer_size(out) - start, err);
}

static bool add_options(struct buffer *out, const struct delayq_command *command, struct error *err)
{
    for (const char *const *option = command->options; option && *option; option++)
        if (!add_option(out, *option, err))
            return false;
    return true;
}

static bool names_a_lease(struct text verb)
{
    return text_equal_nocase(verb, TEXT("ACK")) || text_equal_nocase(verb, TEXT("NACK")) ||
           text_equal_nocase(verb, TEXT("TOUCH")) || text_equal_nocase(verb, TEXT("RELEASE"));
}

/* Never a tag: those are the library's own. */
static bool add_receipt_and_arguments(struct buffer *out, const struct delayq_command *command,
                                      struct error *err)
{
    struct text receipt = text_of(command->id ? command->id : "");
    if (!receipt_queue(receipt).size || !text_is_printable(receipt) || strchr(receipt.data, ' ') ||
        command->payload_size)
        return error_set(err, ERROR_SYNTAX, "%s takes a job's receipt as its id, and no payload",
                         command->verb);
    add_word(out, receipt);
    return (!has_time(command) || add_time(out, command, err)) && add_options(out, command, err);
}

static bool add_time_and_payload(struct buffer *out, size_t start,
                                 const struct delayq_command *command, bool timed,
                                 struct error *err)
{
    if (command->payload_size > PAYLOAD_BYTES_MAX)
        return error_set(err, ERROR_TOO_BIG, "no server takes a payload of more than %d bytes",
                         PAYLOAD_BYTES_MAX);
    if (!command->payload && command->payload_size)
        return error_set(err, ERROR_SYNTAX, "payload is NULL, but payload_size is not 0");
    buffer_add(out, TEXT(" bytes="));
    buffer_add_number(out, (int64_t)command->payload_size);
    if ((timed && !add_time(out, command, err)) || !end_line(out, start, err))
        return false;
    buffer_add(out, (struct text){command->payload, command->payload_size});
    buffer_add(out, TEXT("\r\n"));
    return true;
}

bool encode_command(struct buffer *out, const struct delayq_command *command, struct error *err)
{
    size_t start = buffer_size(out);
    struct text verb = text_of(command->verb ? command->verb : "");
    if (!add_verb(out, verb, err))
        return false;
    if (names_a_lease(verb))
        return add_receipt_and_arguments(out, command, err) && end_line(out, start, err);
    bool is_job = text_equal_nocase(verb, TEXT("PUT")) || text_equal_nocase(verb, TEXT("RESTORE"));
    if (!add_names(out, command, verb, is_job, err) || !add_options(out, command, err))
        return false;
    if (is_job)
        return add_time_and_payload(out, start, command, true, err);

    bool timed = has_time(command) || text_equal_nocase(verb, TEXT("MOVE"));
    if (text_equal_nocase(verb, TEXT("UPDATE"))) {
        if (timed || !command->id)
            return error_set(err, ERROR_SYNTAX, "UPDATE needs an id, and takes no time: MOVE does");
        if (command->payload || command->payload_size)
            return add_time_and_payload(out, start, command, false, err);
    }
    if (command->payload_size)
        return error_set(err, ERROR_SYNTAX, "only PUT, UPDATE and RESTORE take a payload");
    if (timed && !command->id)
        return error_set(err, ERROR_SYNTAX, "a time needs the id of the job that it is for");
    return (!timed || add_time(out, command, err)) && end_line(out, start, err);
}

struct text verdict_verb(enum delayq_verdict verdict)
{
    return verdict == DELAYQ_ACK    ? TEXT("ACK")
           : verdict == DELAYQ_NACK ? TEXT("NACK")
                                    : TEXT("RELEASE");
}

bool encode_answer_arguments(struct buffer *out, const struct delayq_answer *answer,
                             struct error *err)
{
    if ((unsigned)answer->verdict > DELAYQ_RELEASE ||
        (answer->verdict == DELAYQ_ACK && answer->when) ||
        (answer->verdict != DELAYQ_NACK && answer->reason))
        return error_set(
            err, ERROR_SYNTAX,
            "an answer is ACK, NACK or RELEASE, but ACK has no time and only NACK a reason");
    if (answer->when &&
        !add_time_text(out, answer->verdict == DELAYQ_NACK ? TEXT(" ") : TEXT(" delay="),
                       answer->when, err))
        return false;
    if (answer->reason && *answer->reason) {
        add_word(out, TEXT("reason="));
        add_quoted(out, text_cut(text_of(answer->reason), REASON_BYTES_MAX));
    }
    return fits_on_line(buffer_size(out) + strlen("RELEASE \r\n") + RECEIPT_BYTES_MAX, err);
}

bool queue_pattern_check(const char *pattern, struct error *err)
{
    struct text name = text_of(pattern ? pattern : "");
    if (name.size && name.data[name.size - 1] == '*' && --name.size == 0)
        return true;
    return queue_name_check(name, err);
}

void encode_subscribe(struct buffer *out, const struct delayq_subscription *subscription)
{
    buffer_printf(out, "SUB %s prefetch=%" PRIu32 " lease=%" PRId64 "ms meta=yes\r\n",
                  subscription->queue, subscription->prefetch, subscription->lease_ms);
}

void encode_unsubscribe(struct buffer *out, const char *pattern)
{
    buffer_printf(out, "UNSUB %s\r\n", pattern);
}
