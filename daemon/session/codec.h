#pragma once

/* How a session's bytes stand for requests, results and jobs. */

#include "protocol/reader.h"
#include "protocol/result.h"

struct session_owner;

struct codec {
    /* As reader_next. */
    enum read_result (*decode)(struct reader *reader, struct buffer *input, bool ended,
                               struct request *request, struct buffer *replies);
    void (*encode_result)(struct buffer *out, const struct result *result);
    void (*encode_job)(struct buffer *out, const struct job_frame *frame);
    /* If not NULL, in place of `decode`: the input is the owner's, and is decoded where it is. The
     * owner says that there is more by giving session_receive no bytes. */
    enum read_result (*pull)(struct session_owner *owner, struct request *request,
                             struct buffer *replies);
};

/* The protocol that users speak. */
#define TEXT_CODEC                                                                                 \
    {                                                                                              \
        reader_next, result_add_reply, reply_job, NULL                                             \
    }
