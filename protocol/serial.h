#pragma once

#include "protocol/reply.h"

enum { SOURCE_BYTES_MAX = 64 };

/* The value of serial=, which is SOURCE:NUMBER or SOURCE:NUMBER:PREVIOUS. */
struct serial {
    struct text source;
    int64_t number;
    int64_t previous; /* the change that must have been made first, or 0 */
};

bool serial_parse(struct text text, struct serial *serial, struct error *err);
bool serial_check(struct text text, struct error *err);
