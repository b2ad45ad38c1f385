#pragma once

/* Where the server is and how to get in: each from its flag, or else from its variable. */

#include "client/delayq.h"
#include "protocol/reply.h"

/* NULL for one that was not given. */
struct connection_flags {
    const char *server, *token_file, *ca_file;
};

const char *chosen_server(const char *flag);

/* False if the token's file cannot be read. The token is kept in `token`. */
bool connection_options(struct connection_flags flags, struct delayq_options *options,
                        struct buffer *token, struct error *err);
