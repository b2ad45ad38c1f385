#pragma once

#include "protocol/reply.h"

bool queue_name_check(struct text name, struct error *err);
bool job_id_check(struct text id, struct error *err);
bool group_name_check(struct text name, struct error *err);
bool endpoint_name_check(struct text name, struct error *err);
bool media_type_check(struct text type, struct error *err);

const char *state_name(enum job_state state);
/* The names of the states in their order, then NULL. */
extern const char *const state_names[STATE_COUNT + 1];
extern const char *const event_names[EVENT_KIND_COUNT + 1];

/* Strictly: no overlong form, no surrogate, nothing past U+10FFFF. */
bool text_is_utf8(struct text text);

/* Whether it is UTF-8 with no control character. */
bool text_is_printable(struct text text);

/* Overwrite each NUL and each byte of broken UTF-8 with a question mark. */
void utf8_repair(char *bytes, size_t size);

/* At most `size` bytes of text, not ending inside a character. */
struct text text_cut(struct text text, size_t size);

/* Add text with control characters (C1 too) and broken UTF-8 written as \xNN. */
void buffer_add_printable(struct buffer *buffer, struct text text);

/* As much of text as fits in `room`, with the user and password of each URL in it replaced. */
struct text text_without_credentials(struct text text, char *room, size_t room_size);

/* The start of a user's text, made printable, to quote in a message. */
struct excerpt {
    char string[96];
};
struct excerpt excerpt_of(struct text text);
/* For printf's "%s"; valid until the end of the statement. */
#define EXCERPT(text) (excerpt_of(text).string)

/* The search for what a misspelt word was meant to be. Set `typed`, zero the rest, and offer each
 * candidate. `word` is then the closest, or NULL if none is close. Letter case is ignored. */
struct nearest {
    struct text typed;
    const char *word;
    size_t distance;
};
void nearest_offer(struct nearest *nearest, const char *candidate);

/* The same, for a list that ends with NULL. */
const char *nearest_word(struct text typed, const char *const *candidates);
