#pragma once

/* A backend runs the commands of sessions: an engine, or a cluster's router. */

#include "daemon/engine/api/client.h"

/* Each means what the engine's client_ function does, but results may come after STEP_DONE, in
 * order. `note_input` and `prepare` may be NULL. */
struct backend {
    void *(*open)(void *context, struct session *session);
    void (*close)(void *client, enum departure departure);
    void (*note_input)(void *client, struct reading reading);
    void (*prepare)(void *client, struct command *commands, size_t count);
    enum step (*execute)(void *client, struct command *command);
    void (*interrupt)(void *client);
    void (*resume)(void *client);
    size_t (*jobs_held)(const void *client);
    /* The batch that must be durable before a result that is decided now is shown. */
    uint64_t (*last_batch)(const void *context);
};

/* What a backend calls. These mean what `struct client_calls` says, and never call it back. */
void session_wake(struct session *session);
void session_complete(struct session *session, const struct result *result);
void session_abort(struct session *session);
bool session_may_buffer(struct session *session, size_t size, struct error *err);
bool session_takes_job(const struct session *session);
void session_deliver(struct session *session, const struct job_frame *frame);
bool session_is_behind(const struct session *session);
size_t session_count_all(const struct session *session);

/* Whether it has commands left that could run if it got the results that it waits for. */
bool session_needs_results(const struct session *session);
/* Run no more commands, and finish after the results that are owed. */
void session_stop_reading(struct session *session);
/* Of the commands that the backend keeps. They count as its input. */
void session_set_kept_bytes(struct session *session, size_t size);
