#pragma once

/* The one place where an HTTP request becomes commands. They run on a session that lasts as long as
 * the request, and are made only as that session's turn comes, so a batch holds up nobody. */

#include "daemon/http/exchange.h"

struct call_kind {
    size_t size; /* of a struct that starts with the call */
    /* The request may borrow from the exchange or the call. An error becomes its result. */
    bool (*make_request)(struct call *call, struct request *request, struct error *err);
    /* Return true after responding, which ends the call. */
    bool (*on_result)(struct call *call, const struct result *result);
    void (*deinit)(struct call *call); /* may be NULL */
};

struct call {
    struct exchange *exchange;
    const struct call_kind *kind;
    size_t decoded_bytes; /* make_request may add to it, so that large ones get more turns */

    /* The rest is private. */
    size_t unmade_count;
    bool is_waiting; /* in a long poll */
    bool is_interrupted, has_lost_client;
    struct session *session;
    struct session_owner owner;
};

/* Zeroed but for the call. It destroys itself when it ends. */
void *call_create(struct exchange *exchange, const struct call_kind *kind);
void call_destroy(struct call *call);

/* Have so many more requests made and run. None is made before this returns. */
void call_ask(struct call *call, size_t count);

/* The client has sent its next request or, with `has_left`, the end of its input. A long poll then
 * answers at once, or is dropped. True if the call is over by that: destroy it. */
bool call_interrupt(struct call *call, bool has_left);
