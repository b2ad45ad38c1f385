#pragma once

/* Puts an engine's notices in their queues as any client would, so they may be on another shard. */

#include "daemon/engine/engine.h"
#include "daemon/session/sessions.h"

/* Zeroed, it is closed. It has a session only while notices are on their way. */
struct notifier {
    struct session_owner owner;
    struct engine *engine;
    struct sessions *sessions;
    struct session *session;
    struct buffer requests; /* that the session has yet to take */
    struct reading reading; /* of the last slice */
    size_t unanswered;
    bool was_refused;
};

/* Before each slice of the engine. `reading` is as session_receive takes it. */
void notifier_run(struct notifier *notifier, struct engine *engine, struct sessions *sessions,
                  struct reading reading);
/* Before the engine or the sessions go. What has no answer yet is sent again. */
void notifier_close(struct notifier *notifier);
