#pragma once

#include "client/cli/context/invocation.h"

/* A server's counters at one moment, with their rates since the sample before. Zero it to start. */
struct sample {
    json_t *totals; /* STATS */
    json_t *queues; /* an array of each queue's STATS, with its "name" */
    json_t *trends; /* of the last hour */
    int64_t taken_us;
    struct delayq_reply reply; /* the failure, if there was one */
};

/* The members that are added to the totals and to each queue, then NULL. Each is null until there
 * are two samples to compare. */
extern const char *const rate_names[];

/* Replace the sample with a new one, of at most `most` queues: those in trouble, then the busiest.
 */
bool sample_take(struct sample *sample, struct delayq *client, const char *prefix, size_t most);
void sample_deinit(struct sample *sample);
