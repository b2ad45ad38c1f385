#pragma once

/* The engine's side of one connection: bytes in, bytes out. */

#include "daemon/access/gate.h"
#include "daemon/engine/engine.h"

struct session;

struct session *session_create(struct engine *engine, void *owner, struct gate gate);
/* The attempts at the jobs that it holds count. */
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

/* From now on, the jobs that it holds when it ends cost no attempt. */
void session_forgive(struct session *session);

/* Lets a session's owner hold one prefetch over several engines. Each gets the session's owner. */
struct session_meter {
    /* Only for subscriptions to a prefix with ack=manual. After a no, call session_resume. */
    bool (*may_deliver)(void *owner, struct text pattern);
    void (*delivered)(void *owner, struct text pattern, uint64_t tag);
    /* For every tag. */
    void (*ended)(void *owner, uint64_t tag);
};
void session_set_meter(struct session *session, const struct session_meter *meter);
void session_resume(struct session *session);
