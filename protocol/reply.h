#pragma once

#include "protocol/buffer.h"
#include "protocol/request.h"

enum error_code {
    ERROR_SYNTAX,
    ERROR_UNKNOWN,
    ERROR_RANGE,
    ERROR_TOO_BIG,
    ERROR_FULL,
    ERROR_AUTH,
    ERROR_DENIED,
    ERROR_IO,
    ERROR_UNAVAILABLE,
    ERROR_REPEAT,
    ERROR_GAP,
    ERROR_COUNT
};

extern const char *const error_names[ERROR_COUNT];

/* Why something was refused, and what would be right. */
struct error {
    enum error_code code;
    char message[ERROR_BYTES_MAX];
};

/* Fill in an error. Always false, so that a check can end with `return error_set(...)`. */
bool error_set(struct error *err, enum error_code code, const char *format, ...)
    __attribute__((cold, format(printf, 3, 4)));

/* Add to the message of an error, as far as there is room. Always false. */
bool error_add(struct error *err, const char *format, ...)
    __attribute__((cold, format(printf, 2, 3)));

/* The whole ERR line. Control characters and broken UTF-8 in the message are escaped. */
void reply_error(struct buffer *out, const struct error *err);
void reply_error_text(struct buffer *out, enum error_code code, struct text message);

/* Say that the counted payload of the refused line is skipped. */
void error_add_skipped(struct error *err, int64_t bytes);

/* An ERR line, as a client reads it. */
struct error_reply {
    enum error_code code; /* ERROR_COUNT for one that this version does not know */
    struct text code_name;
    struct text cause; /* the message, up to what error_add_skipped added */
};

/* `words` is what follows "ERR". */
struct error_reply error_reply_parse(struct text words);

/* The lines of HELP, each with its LF. An empty topic gives the overview. */
bool help_add_topic(struct buffer *out, struct text topic, struct error *err);

struct job_frame {
    uint64_t tag;
    struct text queue, id;
    int64_t due_ms;
    uint32_t attempt;
    struct text payload;
    struct text meta; /* JSON, or empty */
};

void reply_job(struct buffer *out, const struct job_frame *frame);
