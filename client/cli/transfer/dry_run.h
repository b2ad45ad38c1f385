#pragma once

#include "client/delayq.h"
#include "protocol/reply.h"

/* Make the daemon's checks of a command that need none of its state, and send nothing. `when`, if
 * not NULL, gets the time as it was read. */
bool dry_run_check(const struct delayq_command *command, struct when *when, struct error *err);

/* Whether a time has surely come. The zone of a local time is not looked up. */
bool is_due_at_once(struct when when);
