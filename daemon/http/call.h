#pragma once

/* The one place where an HTTP request becomes commands. They are sent one at a time, on a session
 * that lasts as long as the request. */

#include "daemon/http/exchange.h"

struct call {
    struct exchange *exchange;
    /* Return true after responding, which ends the call, or false after sending the next command.
     */
    bool (*on_result)(struct call *call, const struct result *result);
    void (*deinit)(struct call *call); /* may be NULL */

    /* The rest is private. */
    struct buffer unsent;
    struct session *session;
    struct session_owner owner;
};

/* A zeroed struct of `size` bytes that starts with a call. It destroys itself when it ends. */
void *call_create(struct exchange *exchange, size_t size,
                  bool (*on_result)(struct call *call, const struct result *result));
void call_destroy(struct call *call);

/* The request is copied. */
void call_send(struct call *call, const struct request *request);
