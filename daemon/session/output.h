#pragma once

/* A session's output, and the rule that nothing goes out before what it shows is on disk. */

#include "daemon/session/internal.h"

/* Where a reply goes, to be sent once all that has been decided so far is durable. */
struct buffer *output_for_reply(struct session *session);
bool output_is_held(const struct session *session);
/* Whether its peer is too far behind for more commands to run. */
bool output_is_clogged(const struct session *session);

/* Bring the totals up to date with what the session holds. */
void output_count(struct session *session);
/* The same, and have its owner notified if there is something to send. */
void output_added(struct session *session);
/* Go on with what a backlog of output had stopped. */
void output_unclog(struct session *session);
void output_release(struct held *held);
void output_deinit(struct session *session);
