#pragma once

#include "client/cli/context/invocation.h"
#include "client/cli/worker/writer.h"

/* What `sub` and `work` share: a subscription that outlives restarts of the daemon, and a loop. */
struct consumer {
    struct invocation *invocation;
    struct writer notices; /* stderr */
    int signals;
    bool subscribed_once, cut_off, stopping;
    enum exit_code code;
};

/* The first of the descriptors in a turn are the consumer's own. */
enum { WATCH_SERVER, WATCH_SIGNALS, WATCH_NOTICES, WATCH_OTHERS };

enum { NOTICES_BYTES_MAX = 256 * 1024 };

/* Subscribe to the invocation's queue. `prefetch` applies unless the user gave one. If that
 * fails, the consumer is stopping. */
void consumer_start(struct consumer *consumer, struct invocation *invocation, int64_t prefetch,
                    int also_signal);

/* Send what is queued, wait for something to happen, and read what has come. The wait is at most
 * `timeout_us`, unless that is negative. */
void consumer_turn(struct consumer *consumer, struct pollfd *watched, size_t count,
                   int64_t timeout_us);

void consumer_answer(struct consumer *consumer, const struct delayq_job *job,
                     struct delayq_answer answer);

/* Take no more jobs, and give back those that were not started. */
void consumer_stop(struct consumer *consumer, enum exit_code code);

/* Wait for the replies that are owed, and return the exit code. */
enum exit_code consumer_finish(struct consumer *consumer);
