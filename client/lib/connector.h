#pragma once

#include "client/lib/transport.h"

enum { TOKEN_BYTES_LIMIT = 256 };

/* Finds a server of the list that answers, and shows it the token. No command is sent before then,
 * so moving on to the next server never repeats one. */
struct connector {
    struct transport transport;
    struct server_name names[SERVERS_MAX];
    size_t count, current, tried;
    char token[TOKEN_BYTES_LIMIT + 1];
    int connect_timeout_ms; /* with each server, if there are several */
    int64_t give_up_at_ms;  /* on the present one; 0 for never */
    struct buffer greeting, answer;
    bool ready;         /* for commands */
    bool token_refused; /* why the last attempt failed */
};

/* `options` has its defaults filled in. There is nothing to undo after a failure. */
bool connector_init(struct connector *connector, const struct delayq_options *options,
                    struct error *err);
void connector_deinit(struct connector *connector);

/* Move towards `ready`. False once every server has failed: the transport's `failure` says how the
 * last one did. */
bool connector_advance(struct connector *connector);

/* The next attempt starts at the next server. */
void connector_hang_up(struct connector *connector);

struct delayq_wait connector_wait_for(const struct connector *connector, bool has_output);
