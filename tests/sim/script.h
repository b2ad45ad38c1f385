#pragma once

/* For tests that play a fixed script on the simulator, in calm weather. */

#include "tests/sim/fakes/kernel.h"
#include "tests/sim/fakes/platter.h"
#include "tests/sim/host.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

#define MINUTE_US (60 * US_PER_S)
#define HOUR_US (60 * MINUTE_US)

extern struct peer *const producer, *const worker;
extern GPtrArray *replies, *jobs; /* the lines that each has been sent */

void script_begin(void);
void script_end(void);
void connect_both(void);
void reboot(void);

/* The producer's last reply matches. */
void expect_reply(const char *pattern);
#define ask(pattern, ...) (peer_say(producer, __VA_ARGS__), expect_reply(pattern))

/* The worker subscribes to q. */
void subscribe(const char *options);
/* As if its process had died, and another had started. */
void drop_worker(const char *subscription);
/* It answers each job that it holds, with the tag for `%llu`. */
void answer_all(const char *format);
/* The ids, each followed by a space, that it gets by then. */
void expect_jobs_after(int64_t us, const char *ids);

void compact_all(void);
