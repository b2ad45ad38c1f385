#pragma once

/* The protocol commands that serve one HTTP request, sent one at a time on a channel of its own. */

#include "daemon/http/peers.h"
#include "daemon/service/service.h"

/* A request that has passed its guards. */
struct visit {
    struct peer *peer;
    struct service *service;
    struct gate gate;
    size_t payload_bytes_max;
};

struct dialog {
    struct peer *peer;
    /* `reply` is without its last line end. Return true after answering the request, which ends
     * the dialog, or false after adding the next command. */
    bool (*hear)(struct dialog *dialog, struct text reply);
    void (*deinit)(struct dialog *dialog); /* may be NULL */
    struct buffer command;                 /* sent as soon as the channel reads */

    /* The rest is private. */
    struct service *service;
    struct channel *channel;
    struct carrier carrier;
    struct errand errand;
};

/* A zeroed struct of `size` bytes that starts with a dialog. When memory runs out it hangs up and
 * returns NULL. */
void *dialog_create(const struct visit *visit, size_t size);

/* Once `hear` and the first command are set. The dialog frees itself when it ends. */
void dialog_start(struct dialog *dialog);
