#pragma once

#include "protocol/buffer.h"
#include "protocol/limits.h"

enum { NOTICE_ID_BYTES = sizeof "notice-" - 1 + 32 };

/* The job that tells an `on-dead` queue of a failure. Whoever takes it frees the payload. */
struct notice_job {
    char queue[QUEUE_NAME_BYTES_MAX + 1], id[NOTICE_ID_BYTES + 1];
    struct buffer payload;
};
