#include "daemon/webhook/poller.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { EVENTS_PER_WAIT_MAX = 64 };

struct watch {
    void *owner;         /* NULL while libcurl is not watching it */
    uint32_t registered; /* the events that epoll has */
    bool is_connection;  /* we close it; libcurl closes its resolver's sockets without telling us */
};

static bool is_idle(const struct watch *watch)
{
    return watch->is_connection && !watch->owner;
}

bool poller_init(struct poller *poller)
{
    *poller = (struct poller){.fd = epoll_create1(EPOLL_CLOEXEC)};
    return poller->fd >= 0;
}

void poller_deinit(struct poller *poller)
{
    if (poller->fd >= 0)
        close(poller->fd);
    free(poller->watches);
}

static struct watch *watch_of(struct poller *poller, int fd)
{
    if ((size_t)fd >= poller->watch_count) {
        size_t count = 2 * (size_t)fd + 1;
        struct watch *watches = reallocarray(poller->watches, count, sizeof *watches);
        if (!watches)
            return NULL;
        memset(watches + poller->watch_count, 0, (count - poller->watch_count) * sizeof *watches);
        poller->watches = watches;
        poller->watch_count = count;
    }
    return &poller->watches[fd];
}

static bool set_registered(struct poller *poller, int fd, uint32_t events)
{
    struct watch *watch = &poller->watches[fd];
    if (watch->registered == events)
        return true;
    int change = !events ? EPOLL_CTL_DEL : watch->registered ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    struct epoll_event event = {.events = events, .data.fd = fd};
    if (epoll_ctl(poller->fd, change, fd, &event) != 0 && events)
        return false;
    watch->registered = events;
    return true;
}

int poller_open(struct poller *poller, int family, int type, int protocol)
{
    int fd = socket(family, type | SOCK_CLOEXEC, protocol);
    if (fd < 0)
        return -1;
    struct watch *watch = watch_of(poller, fd);
    if (!watch) {
        close(fd);
        return -1;
    }
    *watch = (struct watch){.is_connection = true};
    poller->idle_count++;
    return fd;
}

void poller_close(struct poller *poller, int fd)
{
    if ((size_t)fd < poller->watch_count) {
        poller->idle_count -= is_idle(&poller->watches[fd]);
        poller->watches[fd] = (struct watch){0};
    }
    close(fd);
}

bool poller_watch(struct poller *poller, int fd, uint32_t events, void *owner)
{
    struct watch *watch = watch_of(poller, fd);
    if (!watch)
        return false;
    poller->idle_count -= is_idle(watch);
    watch->owner = events ? owner : NULL;
    poller->idle_count += is_idle(watch);
    return (!events && watch->is_connection) || set_registered(poller, fd, events);
}

void poller_wait(struct poller *poller, int timeout_ms, poller_ready *ready, void *context)
{
    struct epoll_event events[EVENTS_PER_WAIT_MAX];
    int count = epoll_wait(poller->fd, events, EVENTS_PER_WAIT_MAX, timeout_ms);
    for (int i = 0; i < count; i++) {
        int fd = events[i].data.fd;
        void *owner = poller->watches[fd].owner;
        if (owner)
            ready(context, owner, fd, events[i].events);
        else
            set_registered(poller, fd, 0);
    }
}
