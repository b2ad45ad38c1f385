#pragma once

#include "client/delayq.h"
#include "protocol/reply.h"

/* Set every field of a reply. Its message is empty if `format` is NULL. Returns `status`. */
enum delayq_status reply_set(struct delayq_reply *reply, enum delayq_status status,
                             const char *format, ...) __attribute__((format(printf, 3, 4)));

void reply_copy(struct delayq_reply *to, const struct delayq_reply *from);

/* `line` is without its line end. False if it is not a reply. */
bool decode_reply(struct text line, struct delayq_reply *reply);

/* A JOB line. Of the payload, only the size is set. */
bool decode_job_line(struct text line, struct job_frame *frame);

/* DELAYQ_NOT_ENDED for any word but the state of a job that has ended. */
enum delayq_ending decode_ending(struct text word);

/* Take a number off the front of a run of words. */
bool decode_number(struct text *words, uint64_t *number);
