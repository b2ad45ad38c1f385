#pragma once

#include "protocol/buffer.h"

#include <jansson.h>
#include <stdio.h>

enum exit_code {
    EXIT_DONE,
    EXIT_MISSED, /* not found, or exists */
    EXIT_USAGE,
    EXIT_UNREACHABLE,
    EXIT_UNKNOWN,
    EXIT_FAILED,
};

enum format {
    FORMAT_HUMAN, /* on a terminal */
    FORMAT_PLAIN, /* tabs between exact values, and no headings */
    FORMAT_JSON,
};

enum style { STYLE_NONE, STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_NOTABLE, STYLE_BAD };

/* Whether it is a terminal that obeys escape sequences. */
bool can_redraw(int fd);

/* A user's text, escaped, and styled if stdout takes colour. */
void add_styled(struct buffer *out, enum style style, struct text text);

/* A line of JSON. On a terminal, the control characters that JSON allows are escaped too. */
void add_json_line(struct buffer *out, struct text json, bool for_terminal);

/* The same, for stdout. It takes the value over. */
void add_json(struct buffer *out, json_t *value);
void print_json(json_t *value);

/* Write to stdout, and free the buffer. */
void print_buffer(struct buffer *out);

/* "delayq: ..." and a line end, with control characters escaped and URLs' credentials hidden. */
void add_notice(struct buffer *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same on stderr. Returns `code`. */
enum exit_code complain(enum exit_code code, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* A command has nothing better to do without memory than to say so and exit. */
_Noreturn void out_of_memory(void);
void *allocate(size_t size);
char *reserve(struct buffer *buffer, size_t size);
struct text contents_of(const struct buffer *buffer);

/* Its contents with a terminator, until it is next added to. */
const char *string_of(struct buffer *buffer);

struct text json_text(const json_t *string);
int64_t json_member(const json_t *object, const char *name);
