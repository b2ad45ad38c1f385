/* Connections stay in epoll between calls, which must neither spin nor hide a new socket. */

#include "daemon/webhook/poller.h"
#include "tests/support/suite.h"

#include <sys/epoll.h>
#include <sys/socket.h>

static void count_event(void *context, void *owner, int fd, uint32_t events)
{
    (void)context;
    (void)fd;
    (void)events;
    ++*(int *)owner;
}

/* With no peer it reports a hang-up, like a connection that its server has closed. */
static int open_hung_up(struct poller *poller, int *count)
{
    int fd = poller_open(poller, AF_UNIX, SOCK_STREAM, 0);
    ck_assert(poller_watch(poller, fd, EPOLLIN, count));
    return fd;
}

START_TEST(an_idle_connection_that_is_closed_wakes_the_thread_only_once)
{
    struct poller poller;
    int count = 0;
    ck_assert(poller_init(&poller));
    int fd = open_hung_up(&poller, &count);
    poller_watch(&poller, fd, 0, &count);
    poller_wait(&poller, 0, count_event, NULL);
    ck_assert_int_eq(count, 0);
    ck_assert_int_eq(epoll_wait(poller.fd, &(struct epoll_event){0}, 1, 0), 0);
    poller_deinit(&poller);
}

START_TEST(a_descriptor_that_is_used_again_is_watched_again)
{
    struct poller poller;
    int count = 0;
    ck_assert(poller_init(&poller));
    int fd = open_hung_up(&poller, &count);
    poller_watch(&poller, fd, 0, &count);
    poller_close(&poller, fd);

    /* As libcurl's resolver opens one. */
    ck_assert_int_eq(socket(AF_UNIX, SOCK_STREAM, 0), fd);
    ck_assert(poller_watch(&poller, fd, EPOLLIN, &count));
    poller_wait(&poller, 0, count_event, NULL);
    ck_assert_int_eq(count, 1);
    poller_deinit(&poller);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, an_idle_connection_that_is_closed_wakes_the_thread_only_once);
    tcase_add_test(tests, a_descriptor_that_is_used_again_is_watched_again);
}
