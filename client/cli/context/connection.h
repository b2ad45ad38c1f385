#pragma once

#include "client/cli/context/invocation.h"

/* Where the server is and how to get in: each from its flag, or else from its variable. */

const char *chosen_server(const char *flag);

/* False, with a complaint, if the token's file cannot be read. The token is kept in `token`. */
bool connection_options(const char *const flags[FLAG_COUNT], struct delayq_options *options,
                        struct buffer *token);
