#pragma once

/* How a session's bytes stand for requests, results and jobs. */

#include "protocol/reader.h"
#include "protocol/result.h"

struct codec {
    /* As reader_next. */
    enum read_result (*decode)(struct reader *reader, struct buffer *input, bool ended,
                               struct request *request, struct buffer *replies);
    void (*encode_result)(struct buffer *out, const struct result *result);
    void (*encode_job)(struct buffer *out, const struct job_frame *frame);
};

/* The protocol that users speak. */
#define TEXT_CODEC                                                                                 \
    {                                                                                              \
        reader_next, result_add_reply, reply_job                                                   \
    }
