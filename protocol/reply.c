#include "protocol/reply.h"

#include "protocol/names.h"
#include "protocol/words.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

const char *const error_names[ERROR_COUNT] = {
    [ERROR_SYNTAX] = "syntax",   [ERROR_UNKNOWN] = "unknown", [ERROR_RANGE] = "range",
    [ERROR_TOO_BIG] = "too_big", [ERROR_FULL] = "full",       [ERROR_AUTH] = "auth",
    [ERROR_DENIED] = "denied",   [ERROR_IO] = "io",           [ERROR_UNAVAILABLE] = "unavailable",
    [ERROR_REPEAT] = "repeat",   [ERROR_GAP] = "gap",
};

__attribute__((format(printf, 3, 0))) static void write_from(struct error *err, size_t at,
                                                             const char *format, va_list arguments)
{
    size_t room = sizeof err->message - at;
    /* Credentials go before the message is cut, or their start could be left. */
    char raw[LINE_BYTES_MAX];
    vsnprintf(raw, sizeof raw, format, arguments);
    size_t size = text_without_credentials(text_of(raw), err->message + at, room).size;
    if (size < room) {
        err->message[at + size] = '\0';
        return;
    }
    struct text whole = {err->message, sizeof err->message};
    memcpy(err->message + text_cut(whole, whole.size - sizeof "...").size, "...", sizeof "...");
}

bool error_set(struct error *err, enum error_code code, const char *format, ...)
{
    err->code = code;
    va_list arguments;
    va_start(arguments, format);
    write_from(err, 0, format, arguments);
    va_end(arguments);
    return false;
}

bool error_add(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_from(err, strlen(err->message), format, arguments);
    va_end(arguments);
    return false;
}

void reply_error_text(struct buffer *out, enum error_code code, struct text message)
{
    buffer_printf(out, "ERR %s ", error_names[code]);
    buffer_add_printable(out, message);
    buffer_add(out, TEXT("\r\n"));
}

void reply_error(struct buffer *out, const struct error *err)
{
    reply_error_text(out, err->code, text_of(err->message));
}

#define SKIPPED_START " (the next "
#define SKIPPED_END " bytes and their line end are skipped)"

void error_add_skipped(struct error *err, int64_t bytes)
{
    error_add(err, SKIPPED_START "%" PRId64 SKIPPED_END, bytes);
}

static bool suffix_take(struct text *text, struct text suffix)
{
    bool found = text->size >= suffix.size &&
                 text_equal(text_after(*text, text->size - suffix.size), suffix);
    text->size -= found ? suffix.size : 0;
    return found;
}

struct error_reply error_reply_parse(struct text words)
{
    struct error_reply error = {.code_name = word_take(&words)};
    while (error.code < ERROR_COUNT &&
           !text_equal(error.code_name, text_of(error_names[error.code])))
        error.code++;
    struct text cause = error.cause = blanks_skip(words);
    if (!suffix_take(&cause, TEXT(SKIPPED_END)))
        return error;
    while (cause.size && ascii_is_digit(cause.data[cause.size - 1]))
        cause.size--;
    if (suffix_take(&cause, TEXT(SKIPPED_START)))
        error.cause = cause;
    return error;
}

static char *word_put(char *to, struct text word)
{
    *to = ' ';
    return text_put(to + 1, word);
}

static char *field_put(char *to, int64_t number)
{
    *to = ' ';
    return number_put(to + 1, number);
}

void reply_job(struct buffer *out, const struct job_frame *frame)
{
    char *to = buffer_reserve(out, sizeof "JOB       \r\n\r\n" + (size_t)4 * NUMBER_BYTES_MAX +
                                       frame->queue.size + frame->id.size + frame->meta.size +
                                       frame->payload.size);
    if (!to)
        return;
    to = field_put(text_put(to, TEXT("JOB")), (int64_t)frame->tag);
    to = word_put(word_put(to, frame->queue), frame->id);
    to = field_put(field_put(to, frame->due_ms), frame->attempt);
    to = field_put(to, (int64_t)frame->payload.size);
    to = text_put(frame->meta.size ? word_put(to, frame->meta) : to, TEXT("\r\n"));
    buffer_fill_to(out, text_put(text_put(to, frame->payload), TEXT("\r\n")));
}
