#pragma once

/* What the engine asks of whoever makes its webhook calls. All of it happens on the engine's
 * thread, and none of it may wait. */

#include "protocol/reply.h"

enum { ORIGIN_BYTES_MAX = 288, WEBHOOK_ID_BYTES_MAX = 64 };

/* One attempt at one job. The texts are valid only during `send`. */
struct webhook_call {
    void *ticket;         /* handed back with the outcome */
    struct text endpoint; /* a name from the config file, or empty */
    struct text url;      /* where there is no endpoint: an untrusted URL */
    struct text origin;   /* of `url`, as check_url gave it */
    struct text type;     /* empty for the default */
    struct text webhook_id, queue, id, payload;
    int64_t due_ms;
    uint32_t attempt;
};

enum webhook_verdict {
    WEBHOOK_DONE,     /* 2xx */
    WEBHOOK_GONE,     /* 410: the job is dead */
    WEBHOOK_REJECTED, /* this job failed, but the endpoint is up */
    WEBHOOK_OUTAGE,   /* no answer, 408, 429 or 5xx: other jobs are likely to fail too */
};

struct webhook_outcome {
    enum webhook_verdict verdict;
    int64_t retry_after_us; /* clamped; 0 when none was asked for */
    struct text error;      /* UTF-8 without control characters, credentials or secrets */
};

struct courier {
    void *context;

    /* Accept or refuse a URL from the wire. `origin` gets "scheme://host:port", terminated. */
    bool (*check_url)(void *context, struct text url, char origin[ORIGIN_BYTES_MAX],
                      struct refusal *refusal);

    /* Add the URL to `out` as it may be shown: without its credentials. */
    void (*show_url)(void *context, struct text url, struct buffer *out);

    /* The most transfers at once to a named endpoint or, for an empty name, to one origin.
     * 0 for a name that the config does not have. */
    uint32_t (*concurrency)(void *context, struct text endpoint);

    /* Start the call. Exactly one outcome follows, later, unless the daemon stops first. False,
     * with no outcome, only when memory has run out. */
    bool (*send)(void *context, const struct webhook_call *call);
};
