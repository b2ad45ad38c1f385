#pragma once

/* What came back from a call, and what it means for the job. */

#include "daemon/webhook/transfer.h"

enum { BODY_BYTES_KEPT = 1024 };

struct answer {
    long status; /* 0 if none came */
    int64_t retry_after_s;
    const char *cause;             /* why none came */
    size_t header_size, body_size; /* of all that was read */
    char body[BODY_BYTES_KEPT];
};

void answer_reset(struct answer *answer);

/* False once the answer is so long that a new connection costs less than reading on. */
bool answer_add_header(struct answer *answer, struct text line);
bool answer_add_body(struct answer *answer, struct text piece);

/* Set the transfer's verdict, wait and error. */
void answer_judge(struct answer *answer, struct transfer *transfer);
