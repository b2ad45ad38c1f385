#pragma once

/* A session is one connection's commands: it decodes them, checks their rights, has a backend run
 * them, and lets the replies out in order, once they are durable. This is for its owner. */

#include "daemon/access/gate.h"
#include "daemon/engine/api/client.h"
#include "daemon/session/codec.h"

struct sessions;

/* Whoever moves a session's bytes. It is notified when the session has output or a new phase, and
 * may destroy that session then. */
struct session_owner {
    void (*notify)(struct session_owner *owner);
};

struct session *session_create(struct sessions *sessions, struct session_owner *owner,
                               const struct codec *codec, struct gate gate);
void session_destroy(struct session *session);

enum session_phase {
    SESSION_READING,  /* it takes input */
    SESSION_BUSY,     /* it has input to work through, and is at it */
    SESSION_BLOCKED,  /* it waits for something else, and will notify its owner */
    SESSION_FINISHED, /* destroy it once its output is sent */
};
enum session_phase session_phase(const struct session *session);
bool session_is_admitted(const struct session *session);

/* Only while READING. `reading` was taken after the bytes came. `ended` says that no more will. */
void session_receive(struct session *session, struct text bytes, bool ended,
                     struct reading reading);

/* What may be sent: nothing in it can be undone by a power cut. */
struct text session_output(const struct session *session);
void session_sent(struct session *session, size_t size);

/* For when it finishes. The default is DEPARTURE_LOST. */
void session_set_departure(struct session *session, enum departure departure);

struct session_owner *session_owner_of(const struct session *session);
/* What the backend opened for it; NULL once it has finished. */
void *session_client(const struct session *session);
