#include "daemon/folder/file_cache.h"
#include "tests/support/deadline.h"
#include "tests/support/suite.h"

#include <fcntl.h>
#include <glib.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LINGER_S = 3600, OPEN_MAX = 4 };

static struct file_cache cache = {.open_max = OPEN_MAX};
static struct cached_file files[OPEN_MAX + 1];

static void pin(struct cached_file *file)
{
    *file = (struct cached_file){&cache, .fd = -1};
    ck_assert_int_eq(file_pin(file, AT_FDCWD, "/dev/null", O_RDONLY, false), 0);
}

/* Closing a removed segment waits for the disk. A lingering socket stands for that: closing `fd`
 * now waits until the returned listener is closed. */
static int make_slow_to_close(int fd)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), sender = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0);
    ck_assert_int_eq(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    ck_assert_int_eq(connect(sender, (struct sockaddr *)&address, size), 0);
    static const char bytes[64 * 1024];
    while (send(sender, bytes, sizeof bytes, MSG_DONTWAIT) > 0)
        continue;
    struct linger linger = {true, LINGER_S};
    ck_assert_int_eq(setsockopt(sender, SOL_SOCKET, SO_LINGER, &linger, sizeof linger), 0);
    ck_assert(dup2(sender, fd) == fd && close(sender) == 0);
    return listener;
}

static bool is_socket(int fd)
{
    return getsockname(fd, &(struct sockaddr){0}, &(socklen_t){sizeof(struct sockaddr)}) == 0;
}

static void *close_first(void *is_evicted)
{
    if (is_evicted)
        pin(&files[OPEN_MAX]);
    else
        file_close(&files[0]);
    return NULL;
}

START_TEST(a_slow_close_holds_up_no_other_file)
{
    for (int at = 0; at < OPEN_MAX; at++)
        pin(&files[at]);
    int fd = files[0].fd, listener = make_slow_to_close(fd);
    file_unpin(&files[0]);
    GThread *closer = g_thread_new("closer", close_first, _i ? &cache : NULL);
    for (int64_t deadline = steady_now_us() + PATIENCE_US; is_socket(fd);)
        if (steady_now_us() > deadline)
            ck_abort_msg("it was never closed");

    ck_assert(file_try_pin(&files[1]));
    ck_assert(!file_try_pin(&files[0]));
    close(listener);
    g_thread_join(closer);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_slow_close_holds_up_no_other_file, 0, 2);
}
