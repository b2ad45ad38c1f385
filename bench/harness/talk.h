#pragma once

/* One connection, for asking one thing at a time. */

#include "client/load/driver.h"

#include <glib.h>

struct talk {
    struct load_driver driver;
    struct load_link link;
    char *line; /* the last that was read, without its CRLF */
};

/* NULL if it cannot connect. Failures go to the target's `error`. */
struct talk *talk_open(struct load_target *target);
void talk_close(struct talk *talk);

typedef struct talk talk_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(talk_t, talk_close)

/* Send what waits in the link's output, and read a line that must match a pattern like "OK *". */
bool talk_expect(struct talk *talk, const char *pattern);

/* Send a line, with CRLF added, and expect the answer. */
bool talk_ask(struct talk *talk, const char *pattern, const char *format, ...) G_GNUC_PRINTF(3, 4);
