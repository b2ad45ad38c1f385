#pragma once

/* Moves bytes for a set of connections on one thread, and knows nothing of what they mean. */

#include "client/load/load.h"
#include "protocol/buffer.h"

struct load_link {
    struct load_driver *driver;
    struct buffer input, output;
    /* Optional. Takes what it can of `input` and adds to `output`. It is called when bytes have
     * come, and once `wake_us` has passed; a new link is woken at once. */
    void (*step)(struct load_link *link);
    int64_t wake_us; /* Unix time, or 0 for never; cleared before each step */
    int socket;
    bool blocked;
    struct load_link *next;
};

struct load_driver {
    struct load_target *target;
    struct load_link *links;
    int epoll, timer;
    int64_t timer_us, stalled_at_us;
    bool progressed; /* set by steps; the driver fails when that stops happening */
    bool failed;
};

/* Call load_driver_deinit whatever the outcome. It closes the links, which must last until then. */
bool load_driver_init(struct load_driver *driver, struct load_target *target);
void load_driver_deinit(struct load_driver *driver);

/* `link` is zeroed but for its step. */
bool load_driver_connect(struct load_driver *driver, struct load_link *link);

/* Send what is waiting, wait briefly for bytes or a wake-up, and run the steps. */
bool load_driver_turn(struct load_driver *driver);

/* Keep the first cause of failure. Always false. */
bool load_fail(struct load_target *target, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Fail the link's driver, quoting the start of what came. Always false. */
bool load_unexpected(struct load_link *link, const char *expected, struct text came);
