#pragma once

/* What nodes say to each other. A router opens a stream for each shard that a client uses; at the
 * shard's owner it ends in a remote session. Many streams share a link. */

#include "protocol/text.h"

#include <stdint.h>

enum frame_kind {
    FRAME_PULSE, /* on a quiet link */

    /* From the router. */
    FRAME_OPEN,     /* number: the shard */
    FRAME_REQUESTS, /* body: the next bytes for the session; see daemon/session/binary.h */
    FRAME_TAKEN,    /* number: bytes of output that no longer count against the window */
    FRAME_LEND,     /* number: slots of the prefetch; body: the pattern */
    FRAME_CLOSE,    /* number: an enum departure */
    FRAME_CREDIT,   /* number: an enum credit, for its next deliveries; CREDIT_ALONE is for one */

    /* From the owner. */
    FRAME_OUTPUT,  /* body: the session's next bytes */
    FRAME_WANT,    /* body: a pattern that has a job, and no slot */
    FRAME_RETURN,  /* number: slots that are free again; body: the pattern */
    FRAME_ENDED,   /* number: a tag whose lease is over; it may overtake its JOB */
    FRAME_ISOLATE, /* number: 1 while it awaits CREDIT_ALONE or holds the job that had it; else 0 */
    FRAME_CLOSED,  /* number: 1 if no command that is still unanswered has run, or will */
};

struct frame {
    enum frame_kind kind;
    uint64_t stream_id, number;
    struct text body;
};

enum {
    FRAME_BODY_BYTES_MAX = 256 * 1024,
    /* An owner sends no more output while this much has not been taken. */
    STREAM_WINDOW_BYTES = 256 * 1024,
};
