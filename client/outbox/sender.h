#pragma once

/* Sends a batch of changes in one pipeline, and judges the replies. */

#include "client/delayq.h"
#include "client/outbox/tables.h"

enum verdict {
    VERDICT_WAIT,    /* try it again later, and nothing behind it in its queue before then */
    VERDICT_AGAIN,   /* it followed one that was not taken; send it again once that is dealt with */
    VERDICT_TAKEN,   /* now, or at an earlier try */
    VERDICT_REFUSED, /* for good */
};

struct outcome {
    enum verdict verdict;
    bool is_away; /* with VERDICT_WAIT: every other queue would fare the same */
    char *error;  /* to be freed; NULL once it is taken */
};

/* Every earlier change to the batch's queues must have been taken or set aside. */
void sender_send(struct delayq *daemon, const struct batch *batch, struct outcome *outcomes);
