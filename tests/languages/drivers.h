#pragma once

/* A driver is a small program on one client. It takes its timeout in milliseconds and the path of
 * a gate file as arguments, its server from DELAYQ_SERVER and the like, and these lines on stdin:
 *
 *     put QUEUE ID PAYLOAD GROUP       prints "put OUTCOME"; the job is due at once
 *     cancel QUEUE ID                  prints "cancel OUTCOME"
 *     work QUEUE CONCURRENCY LEASE_MS  starts a worker
 *     stop                             stops it, and then prints "stopped"
 *
 * The words of put and cancel are "x" and their bytes in hex, or "-" for none. An outcome is ok,
 * invalid, not-sent, unknown or "refused CODE".
 *
 * The handler prints "start ID ATTEMPT PAYLOAD", also in hex, and then obeys the payload:
 *
 *     hold      waits until the gate file exists
 *     block     the same, and holds up the event loop, if it has one
 *     fail      fails with the text "no", CRLF, "QUIT"
 *     retry, snooze      for an hour
 *     give-up   with the reason "never" */

#include "tests/support/child.h"

/* Where the machine sets these, they double the time that Python and Node.js take to start. */
#define QUICK_STARTS "PYTHONDONTWRITEBYTECODE=", "NODE_EXTRA_CA_CERTS="

enum { DRIVERS_MAX = 8 };

struct driver {
    const char *name; /* also the name of its queue */
    bool is_c;        /* libdelayq makes no ids */
    struct child child;
    GString *expected; /* all that it should have printed so far, as a pattern */
};

/* One of each. A scenario takes them through its steps side by side. */
struct drivers {
    struct driver all[DRIVERS_MAX];
    size_t count;
    const char *gate;
};

#define EACH_DRIVER(driver, drivers)                                                               \
    for (struct driver * (driver) = (drivers)->all; (driver) < (drivers)->all + (drivers)->count;  \
         (driver)++)

/* `variables` may be NULL. */
void drivers_start(struct drivers *drivers, const char *server, int timeout_ms,
                   const char *const *variables);
/* Each must end by itself once its stdin does, having printed no more than was expected. */
void drivers_finish(struct drivers *drivers);

void drivers_leave_out_c(struct drivers *drivers);
void drivers_open_gate(const struct drivers *drivers);
void drivers_work(struct drivers *drivers, int concurrency, int lease_ms);
/* Into each one's own queue, with this outcome. `id` may be NULL. */
void drivers_put(struct drivers *drivers, const char *id, struct text payload, const char *outcome);
void drivers_expect_start(struct drivers *drivers, const char *id, int attempt,
                          struct text payload);

void driver_send(struct driver *driver, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Wait until it has printed one more line, which matches. */
void driver_expect(struct driver *driver, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* As a driver reads and prints it. It lasts until the test ends. */
const char *hex(struct text bytes);
#define HEX(string) hex(text_of(string))
