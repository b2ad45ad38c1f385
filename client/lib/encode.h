#pragma once

#include "client/delayq.h"
#include "protocol/reply.h"

/* Each adds exactly one command to `out`, whatever its arguments hold, or refuses. The caller
 * takes back what a refused one has added. */

bool encode_command(struct buffer *out, const struct delayq_command *command, struct error *err);
bool encode_answer(struct buffer *out, uint64_t tag, const struct delayq_answer *answer,
                   struct error *err);

/* A queue's name, or a prefix and `*`. */
bool queue_pattern_check(const char *pattern, struct error *err);

/* These are for a pattern that has been checked. */
void encode_subscribe(struct buffer *out, const struct delayq_subscription *subscription,
                      bool wants_meta);
void encode_unsubscribe(struct buffer *out, const char *pattern);

void encode_tag(struct buffer *out, uint64_t tag);
