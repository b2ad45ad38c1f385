#pragma once

/* What the engine asks of whoever makes its webhook calls. All of it happens on the engine's
 * thread, and none of it may wait. */

#include "protocol/reply.h"
#include "protocol/request.h"

#include <stdatomic.h>

enum { ORIGIN_BYTES_MAX = 288, WEBHOOK_ID_BYTES_MAX = 64 };

/* One attempt at one job. The texts are valid only during `send`. */
struct webhook_call {
    void *ticket; /* handed back with the outcome */
    /* Once it is set, no request may start. Any thread may read it, until the outcome. */
    const atomic_bool *is_cancelled;
    struct text endpoint; /* a name from the config file, or empty */
    struct text url;      /* where there is no endpoint: an untrusted URL */
    struct text origin;   /* of `url`, as check_url gave it */
    struct text type;     /* empty for the default */
    struct text
        headers; /* the job's, as in protocol/headers.h; not yet checked against an endpoint */
    enum method method;
    struct text webhook_id, queue, id, payload;
    int64_t due_ms;
    uint32_t attempt;
};

enum webhook_verdict {
    WEBHOOK_DONE,        /* 2xx */
    WEBHOOK_GONE,        /* 410: the job is dead */
    WEBHOOK_REJECTED,    /* this job failed, but its URL works */
    WEBHOOK_OUTAGE,      /* no answer, 408, 429 or 5xx: other jobs for this URL may fail too */
    WEBHOOK_UNREACHABLE, /* no connection: so may those for any URL of this host */
    WEBHOOK_CANCELLED,   /* given up, which says nothing about the endpoint */
};

struct webhook_outcome {
    enum webhook_verdict verdict;
    int64_t retry_after_us; /* clamped; 0 when none was asked for */
    uint16_t status;        /* of the answer; 0 if none came */
    /* UTF-8 without control characters, credentials or secrets. An answer is given as "HTTP 500",
     * with ": " before any text of its body. */
    struct text error;
};

/* The engine's: for every call, even one that its engine has forgotten, or has not outlived. */
void engine_webhook_finished(void *ticket, const struct webhook_outcome *outcome);

struct webhook_transport {
    void *context;

    /* Accept or refuse a client's URL. `origin` gets "scheme://host:port", terminated. */
    bool (*check_url)(void *context, struct text url, char origin[ORIGIN_BYTES_MAX],
                      struct error *err);

    /* Add the URL to `out` without its credentials. */
    void (*show_url)(void *context, struct text url, struct buffer *out);

    /* The most calls at once to a named endpoint or, for an empty name, to one origin.
     * 0 for a name that the config does not have. */
    uint32_t (*concurrency)(void *context, struct text endpoint);

    /* Start the call. Exactly one outcome follows, later, unless the daemon stops first. False,
     * with no outcome, only when memory has run out. */
    bool (*send)(void *context, const struct webhook_call *call);

    /* Whether the config has this endpoint, and lists the queue in its section. */
    bool (*lists_queue)(void *context, struct text endpoint, struct text queue);
};
