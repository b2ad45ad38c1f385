#pragma once

/* Running one session's commands. */

#include "daemon/session/internal.h"

/* Decode on from the session's input. It must have no commands left. */
void turn_decode(struct session *session);
/* Run its commands while there are steps, and it need not wait. */
void turn_run(struct session *session);
/* Run no more, and close the backend's client. */
void turn_finish(struct session *session);
