#pragma once

/* Each line holds a token, its rights and perhaps a prefix:  TOKEN put,read prefix=billing.
 * No message quotes a line, since any word of it could be a token. */

#include "daemon/access/tokens.h"

/* NULL, with the file, the line and the cause, on failure. */
struct tokens *token_file_read(const char *path, struct error *err);

/* Make a token with `rights`, which are written as on a line. With a `path` it is added to that
 * file, and `shown` gets the token; with none, `shown` gets the whole line. */
bool token_make(const char *path, const char *rights, struct buffer *shown, struct error *err);

/* Add the token of DELAYQD_TOKEN, with all rights. No error quotes it. */
bool token_variable_add(struct tokens *tokens, const char *value, struct error *err);
