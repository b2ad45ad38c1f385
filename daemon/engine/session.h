#pragma once

/* The engine's side of one connection: bytes in, bytes out. */

#include "daemon/access/gate.h"
#include "daemon/engine/engine.h"

struct session;

struct session *session_create(struct engine *engine, void *owner, struct gate gate);
void session_destroy(struct session *session);

bool session_is_admitted(const struct session *session);

enum session_phase {
    SESSION_READING,  /* it takes input */
    SESSION_BUSY,     /* it has input to work through, and the engine is at it */
    SESSION_BLOCKED,  /* it waits for something else, and will ask for attention */
    SESSION_FINISHED, /* close it once its output is sent */
};
enum session_phase session_phase(const struct session *session);

/* Only while READING. `reading` was taken after the bytes came, and sets the engine's time. `ended`
 * says that no more will come. */
void session_receive(struct session *session, struct text bytes, bool ended,
                     struct reading reading);

/* What may be sent: nothing in it can be undone by a power cut. */
struct text session_output(const struct session *session);
void session_sent(struct session *session, size_t size);

/* The owner of a session that has new output or a new phase; NULL when there are no more. */
void *engine_next_attention(struct engine *engine);

/* What it means for the jobs that a session holds when it ends. */
enum departure {
    DEPARTURE_LOST,   /* their attempts count */
    DEPARTURE_SHARED, /* likewise, but its connection holds jobs of other engines too */
    DEPARTURE_CLEAN,  /* they cost no attempt */
};
void session_set_departure(struct session *session, enum departure departure);

enum credit { CREDIT_NONE, CREDIT_SHARED, CREDIT_ALONE };

/* Lets a session's owner decide on deliveries for a connection that spans several engines. Each
 * gets the session's owner. `pattern` is empty unless the job counts against the prefetch of a
 * subscription to a prefix. */
struct session_meter {
    /* After CREDIT_NONE, call session_resume. */
    enum credit (*credit)(void *owner, struct text pattern);
    /* Whether a job waits for CREDIT_ALONE: for the connection to hold no other, anywhere. */
    void (*await_isolation)(void *owner, bool is_awaited);
    void (*delivered)(void *owner, struct text pattern, uint64_t tag);
    void (*ended)(void *owner, uint64_t tag);
};
void session_set_meter(struct session *session, const struct session_meter *meter);
void session_resume(struct session *session);
/* The job that awaited CREDIT_ALONE has not taken it. */
void session_end_isolation(struct session *session);
