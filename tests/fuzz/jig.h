#pragma once

/* A real engine with one session, on a RAM disk and a clock that moves only when told. All that it
 * sends is checked for its form. */

#include "daemon/session/instance.h"
#include "tests/fuzz/ram_disk.h"

enum { JIG_PAYLOAD_BYTES_MAX = 300, JIG_TRANSFERS_MAX = 4 };

struct jig {
    struct ram_disk disk;
    struct limiter *limiter;
    struct engine *engine;
    struct instance instance;
    struct session_owner owner;
    struct session *session;
    int64_t uptime_us;
    void *tickets[JIG_TRANSFERS_MAX]; /* of the webhook calls under way */
    size_t ticket_count, calls, replies;
};

void jig_init(struct jig *jig);
void jig_deinit(struct jig *jig);

/* False if the journal is refused, or if its clock is past the year 2255, where sequence numbers
 * end. */
bool jig_start(struct jig *jig);

/* Each of these works until nothing is left to do. */
void jig_send(struct jig *jig, struct text bytes, bool ended);
void jig_pass_time(struct jig *jig, int64_t us);

/* Stop cleanly, check that a restart finds the same number of jobs, and deinit. */
void jig_finish(struct jig *jig);
