#pragma once

#include "client/lib/transport.h"

enum { TOKEN_BYTES_LIMIT = 256 };

/* Finds a server of the list that answers, and shows it the token. No command is sent before then,
 * so moving on to the next server never repeats one. */
struct dialler {
    struct transport transport;
    struct server_name names[SERVERS_MAX];
    size_t count, current, tried;
    char token[TOKEN_BYTES_LIMIT + 1];
    int patience_ms;       /* with each server, if there are several */
    int64_t give_up_at_ms; /* on the present one; 0 for never */
    struct buffer greeting, answer;
    bool ready;         /* for commands */
    bool token_refused; /* why the last attempt failed */
};

/* `options` has its defaults filled in. There is nothing to undo after a failure. */
bool dialler_init(struct dialler *dialler, const struct delayq_options *options,
                  struct refusal *refusal);
void dialler_deinit(struct dialler *dialler);

/* Move towards `ready`. False once every server has failed: the transport's `trouble` says how the
 * last one did. */
bool dialler_advance(struct dialler *dialler);

/* The next attempt starts at the next server. */
void dialler_hang_up(struct dialler *dialler);

struct delayq_wait dialler_wait_for(const struct dialler *dialler, bool has_output);
