#pragma once

/* The set of valid tokens. Only their digests are kept. */

#include "daemon/access/gate.h"

enum { TOKEN_BYTES_MIN = 16, TOKEN_BYTES_MAX = 256 };

struct tokens;

struct tokens *tokens_create(void);
/* Takes NULL. */
void tokens_destroy(struct tokens *tokens);

/* False if it is there already. */
bool tokens_add(struct tokens *tokens, struct text token, const struct grant *grant);
size_t tokens_count(const struct tokens *tokens);

/* A view of whatever `*tokens` is at the time. While that is NULL, everybody may do everything. */
struct keyring tokens_keyring(struct tokens **tokens);
