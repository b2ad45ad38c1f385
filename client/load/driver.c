#include "client/load/driver.h"

#include "protocol/limits.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum {
    EVENTS_MAX = 64,
    WAIT_MS_MAX = 100,
    READ_BYTES_MAX = 64 * 1024,
    INPUT_BYTES_MAX = 1024 * 1024 * 1024,
    QUOTE_BYTES_MAX = 200,
    PATIENCE_S_DEFAULT = 60,
};

static int64_t clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * US_PER_S + now.tv_nsec / 1000;
}

int64_t load_wall_us(void)
{
    return clock_us(CLOCK_REALTIME);
}

int64_t load_steady_us(void)
{
    return clock_us(CLOCK_MONOTONIC);
}

bool load_fail(struct load_target *target, const char *format, ...)
{
    if (target->error[0])
        return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(target->error, sizeof target->error, format, arguments);
    va_end(arguments);
    return false;
}

bool load_unexpected(struct load_link *link, const char *expected, struct text came)
{
    char quote[QUOTE_BYTES_MAX + 1] = {0};
    for (size_t i = 0; i < came.size && i < QUOTE_BYTES_MAX; i++)
        quote[i] = (char)(came.data[i] >= ' ' && came.data[i] <= '~' ? came.data[i] : '?');
    link->driver->failed = true;
    return load_fail(link->driver->target, "expected %s, but got \"%s\"", expected, quote);
}

static bool fail(struct load_driver *driver, const char *what, const char *cause)
{
    struct load_target *target = driver->target;
    driver->failed = true;
    return load_fail(target, "%s %s:%s: %s", what, target->host, target->port, cause);
}

static bool watch(struct load_driver *driver, int operation, int file, struct load_link *link)
{
    struct epoll_event event = {.events = link && link->blocked ? EPOLLIN | EPOLLOUT : EPOLLIN,
                                .data.ptr = link};
    return epoll_ctl(driver->epoll, operation, file, &event) == 0 ||
           fail(driver, "cannot wait for", strerror(errno));
}

bool load_driver_init(struct load_driver *driver, struct load_target *target)
{
    target->error[0] = '\0';
    *driver = (struct load_driver){
        .target = target,
        .epoll = epoll_create1(EPOLL_CLOEXEC),
        .timer = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC),
        .progressed = true,
    };
    return watch(driver, EPOLL_CTL_ADD, driver->timer, NULL);
}

void load_driver_deinit(struct load_driver *driver)
{
    for (struct load_link *link = driver->links; link; link = link->next) {
        close(link->socket);
        buffer_deinit(&link->input);
        buffer_deinit(&link->output);
    }
    close(driver->timer);
    close(driver->epoll);
}

static int dial(const struct addrinfo *address)
{
    int file = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (file < 0)
        return -1;
    if (setsockopt(file, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
        connect(file, address->ai_addr, address->ai_addrlen) == 0)
        return file;
    close(file);
    return -1;
}

static bool dial_by_name(struct load_driver *driver, struct load_link *link)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *addresses;
    int code = getaddrinfo(driver->target->host, driver->target->port, &hints, &addresses);
    if (code)
        return fail(driver, "cannot find", gai_strerror(code));
    link->socket = -1;
    for (struct addrinfo *each = addresses; each && link->socket < 0; each = each->ai_next)
        link->socket = dial(each);
    int cause = errno;
    freeaddrinfo(addresses);
    return link->socket >= 0 || fail(driver, "cannot connect to", strerror(cause));
}

bool load_driver_connect(struct load_driver *driver, struct load_link *link)
{
    struct load_target *target = driver->target;
    if (target->dial)
        link->socket = target->dial(target);
    if (target->dial ? link->socket < 0 : !dial_by_name(driver, link)) {
        driver->failed = true;
        return false;
    }

    link->driver = driver;
    link->wake_us = link->step ? 1 : 0;
    link->next = driver->links;
    driver->links = link;
    return watch(driver, EPOLL_CTL_ADD, link->socket, link);
}

static void flush(struct load_link *link)
{
    struct text waiting = buffer_text(&link->output);
    if (link->output.failed)
        fail(link->driver, "cannot write to", strerror(ENOMEM));
    if (!waiting.size || link->driver->failed)
        return;
    ssize_t sent = send(link->socket, waiting.data, waiting.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0)
        buffer_take(&link->output, (size_t)sent);
    else if (errno != EAGAIN)
        fail(link->driver, "cannot write to", strerror(errno));

    bool blocked = buffer_size(&link->output) > 0;
    if (blocked != link->blocked) {
        link->blocked = blocked;
        watch(link->driver, EPOLL_CTL_MOD, link->socket, link);
    }
}

static void step(struct load_link *link)
{
    link->wake_us = 0;
    if (link->step)
        link->step(link);
    flush(link);
}

static void receive(struct load_link *link)
{
    char *room = buffer_size(&link->input) < INPUT_BYTES_MAX
                     ? buffer_reserve(&link->input, READ_BYTES_MAX)
                     : NULL;
    ssize_t size = room ? recv(link->socket, room, READ_BYTES_MAX, MSG_DONTWAIT) : -1;
    if (size > 0) {
        link->input.end += (size_t)size;
        step(link);
    } else if (size == 0) {
        fail(link->driver, "lost the connection to", "the server closed it");
    } else if (!room || errno != EAGAIN) {
        fail(link->driver, "cannot read from", strerror(room ? errno : ENOMEM));
    }
}

/* A timer file, because epoll's own timeout counts in milliseconds. */
static void set_timer(struct load_driver *driver, int64_t wake_us)
{
    struct itimerspec at = {.it_value = {wake_us / US_PER_S, wake_us % US_PER_S * 1000}};
    if (wake_us != driver->timer_us)
        timerfd_settime(driver->timer, TFD_TIMER_ABSTIME, &at, NULL);
    driver->timer_us = wake_us;
}

static void wake_links(struct load_driver *driver)
{
    int64_t now_us = load_wall_us();
    driver->timer_us = -1; /* setting it again is what silences it */
    for (struct load_link *link = driver->links; link; link = link->next)
        if (link->wake_us && link->wake_us <= now_us)
            step(link);
}

static bool should_go_on(struct load_driver *driver)
{
    const struct load_target *target = driver->target;
    int64_t now_us = load_steady_us();
    if (driver->progressed)
        driver->stalled_at_us =
            now_us + (target->patience_us ? target->patience_us : PATIENCE_S_DEFAULT * US_PER_S);
    driver->progressed = false;
    if (target->interrupted && *target->interrupted)
        return fail(driver, "stopped waiting for", "interrupted");
    if (now_us > driver->stalled_at_us)
        return fail(driver, "stopped waiting for", "an answer or a job did not come");
    return !driver->failed;
}

bool load_driver_turn(struct load_driver *driver)
{
    int64_t wake_us = 0;
    for (struct load_link *link = driver->links; link; link = link->next) {
        if (!link->blocked)
            flush(link);
        if (link->wake_us && (!wake_us || link->wake_us < wake_us))
            wake_us = link->wake_us;
    }
    if (!should_go_on(driver))
        return false;
    set_timer(driver, wake_us);

    struct epoll_event events[EVENTS_MAX];
    int count = epoll_wait(driver->epoll, events, EVENTS_MAX, WAIT_MS_MAX);
    for (int i = 0; i < count && !driver->failed; i++) {
        struct load_link *link = events[i].data.ptr;
        if (!link)
            wake_links(driver);
        else if (events[i].events == EPOLLOUT)
            flush(link);
        else
            receive(link);
    }
    return !driver->failed;
}
