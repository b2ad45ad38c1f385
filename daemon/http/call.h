#pragma once

/* The one place where a request is handed to the service: as protocol commands, sent one at a time
 * on a channel that lasts as long as the request. */

#include "daemon/http/exchange.h"

struct call {
    struct exchange *exchange;
    /* `reply` is without its last line end. Return true after responding, which ends the call, or
     * false after adding the next command. */
    bool (*on_reply)(struct call *call, struct text reply);
    void (*deinit)(struct call *call); /* may be NULL */
    struct buffer command;             /* sent as soon as the channel reads */

    /* The rest is private. */
    struct channel *channel;
    struct carrier carrier;
};

/* A zeroed struct of `size` bytes that starts with a call. When memory runs out it closes the
 * connection and returns NULL. */
void *call_create(struct exchange *exchange, size_t size);

/* Once `on_reply` and the first command are set. The call destroys itself when it ends. */
void call_start(struct call *call);
void call_destroy(struct call *call);
