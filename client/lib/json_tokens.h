#pragma once

/* jsmn finds where the values in a JSON text start and end, without decoding them. Import passes
 * millions of jobs through, and jansson's trees would take over ten times as long. The library has
 * no jansson at all. */

#include "protocol/text.h"

#define JSMN_STATIC
#define JSMN_STRICT
#define JSMN_PARENT_LINKS /* without them, each closing bracket searches all earlier tokens */
#include <jsmn.h>

/* A string comes without its quotes, and with its escapes. */
static inline struct text token_text(struct text json, const jsmntok_t *token)
{
    return (struct text){json.data + token->start, (size_t)(token->end - token->start)};
}

/* The number of tokens, or a negative enum jsmnerr. */
static inline int tokenize(struct text json, jsmntok_t *tokens, size_t room)
{
    jsmn_parser parser;
    jsmn_init(&parser);
    return jsmn_parse(&parser, json.data, json.size, tokens, (unsigned)room);
}

/* Write a string without its escapes, which never makes it longer, and return its end. NULL if it
 * has \u0000 or a surrogate, which the daemon writes in no name or header. */
char *token_unescape(char *to, struct text escaped);
