#pragma once

/* The engine's side of one connection: bytes in, bytes out. */

#include "daemon/engine/engine.h"

struct session;

struct session *session_create(struct engine *engine, void *owner);
/* The attempts at the jobs that it holds count. */
void session_destroy(struct session *session);

enum session_phase {
    SESSION_READING,  /* it takes input */
    SESSION_BUSY,     /* it has input to work through, and the engine is at it */
    SESSION_BLOCKED,  /* it waits for something else, and will ask for attention */
    SESSION_FINISHED, /* close it once its output is sent */
};
enum session_phase session_phase(const struct session *session);

/* While READING: add bytes to the input, set the engine's time, then say so. `ended` is for when no
 * more will come. */
struct buffer *session_input(struct session *session);
void session_received(struct session *session, bool ended);

/* What may be sent: nothing in it can be undone by a power cut. */
struct text session_output(const struct session *session);
void session_sent(struct session *session, size_t size);

/* The owner of a session that has new output or a new phase; NULL when there are no more. */
void *engine_next_attention(struct engine *engine);
