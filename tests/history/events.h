#pragma once

#include "tests/support/wire.h"

/* The page of this HISTORY command has these events: "b:done a:failed". Returns them. */
const json_t *expect_events(struct wire *wire, const char *command, const char *events);

/* Follow its cursors to the end. The ids must be `prefix` and numbers that fall by `step` from
 * `newest` on. Returns how many there were. */
long walk_events(struct wire *wire, const char *command, const char *prefix, long newest,
                 long step);
