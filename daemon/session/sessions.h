#pragma once

/* All the sessions of one backend: whose turn it is, and the bound on what they hold together. */

#include "daemon/core/budget.h"
#include "daemon/core/list.h"
#include "daemon/core/memory.h"
#include "daemon/log/log.h"
#include "daemon/session/backend.h"
#include "daemon/session/backpressure.h"
#include "daemon/session/session.h"

/* For the simulator. */
struct session_observer {
    void (*began)(struct session *session, const struct request *request);
    void (*dropped)(struct session *session);
};

/* Set the first group, and zero the rest. */
struct sessions {
    const struct backend *backend;
    void *context;
    struct budget *budget;
    struct memory *memory;
    size_t payload_bytes_max;
    struct backpressure backpressure; /* a front end adds what it holds itself */
    void (*log)(enum log_level level, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    const struct session_observer *observer; /* may be NULL */

    enum { SESSIONS_RUNNING, SESSIONS_STOPPING, SESSIONS_CUT_OFF } phase;
    int64_t now_us, check_at_us; /* uptimes; the second is 0 while there is no backpressure */
    struct list all, to_notify;
    struct list runnable;
    struct list pipelines;  /* runnable ones with many commands, which take longer turns */
    struct list holders[2]; /* those with output that waits for a batch, by its parity */
    uint64_t released_batch;
    uint64_t awaited_batch; /* the last for which a client may be waiting, and doing nothing else */
    size_t count, unfinished_count;
    /* Its user may clear these. */
    size_t exchanges;     /* times that input has come, or held replies have been let out */
    bool has_brief_input; /* which someone is likely to be waiting on */
};

/* Let out what waited for the batches up to this one. */
void sessions_release(struct sessions *sessions, uint64_t durable_batch);
/* A slice of the commands that can run. */
void sessions_run(struct sessions *sessions, int64_t now_us);
/* Notify each owner whose session has output or a new phase. */
void sessions_notify(struct sessions *sessions);

bool sessions_have_work(const struct sessions *sessions);
/* By when to run again, even so; NEVER if there is no need. */
int64_t sessions_next_uptime(const struct sessions *sessions);

/* The tokens have changed: close those that have lost a right. */
void sessions_refresh(struct sessions *sessions);
/* Each finishes once it has run its commands and holds no job or, if cut off, even with jobs. */
void sessions_stop(struct sessions *sessions, bool cuts_off);
