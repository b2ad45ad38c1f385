#pragma once

/* The sockets of one worker, in epoll. libcurl stops watching a connection after each call and
 * starts again with the next. A connection stays registered meanwhile, which saves two system
 * calls a call. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct poller {
    int fd;
    struct watch *watches; /* by descriptor */
    size_t watch_count;
    size_t idle_count; /* connections that nobody watches */
};

/* False, with errno set, on failure. Either way, release it with poller_deinit. */
bool poller_init(struct poller *poller);
void poller_deinit(struct poller *poller);

/* A socket for a connection, or -1. Close it only with poller_close. */
int poller_open(struct poller *poller, int family, int type, int protocol);
void poller_close(struct poller *poller, int fd);

/* Report these epoll events of any descriptor to `owner`; with 0, report no more. */
bool poller_watch(struct poller *poller, int fd, uint32_t events, void *owner);

typedef void poller_ready(void *context, void *owner, int fd, uint32_t events);

/* Wait once; with a timeout of -1, for as long as it takes. */
void poller_wait(struct poller *poller, int timeout_ms, poller_ready *ready, void *context);
