#pragma once

#include "client/delayq.h"
#include "protocol/reply.h"

/* This adds exactly one command to `out`, whatever its arguments hold, or refuses. The caller
 * takes back what a refused one has added. */
bool encode_command(struct buffer *out, const struct delayq_command *command, struct error *err);

/* What follows an answer's tag or receipt, without the line end. */
bool encode_answer_arguments(struct buffer *out, const struct delayq_answer *answer,
                             struct error *err);
struct text verdict_verb(enum delayq_verdict verdict);

/* A queue's name, or a prefix and `*`. */
bool queue_pattern_check(const char *pattern, struct error *err);

/* These are for a pattern that has been checked. */
void encode_subscribe(struct buffer *out, const struct delayq_subscription *subscription);
void encode_unsubscribe(struct buffer *out, const char *pattern);
