#include "tests/faults/hosts.h"

#include "protocol/text.h"
#include "tests/support/require.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

enum { BACKLOG = 4096, READ_BYTES = 64 * 1024 };

struct connection {
    int fd;
    size_t body_left; /* of the request that is being read */
};

static int listen_on_loopback(int *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof "lo"), 0);
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, size), 0);
    ck_assert_int_eq(listen(fd, BACKLOG), 0);
    ck_assert_int_eq(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    *port = ntohs(address.sin_port);
    return fd;
}

/* False when the connection has ended. The daemon writes a request's head in one piece. */
static bool read_request(struct connection *connection)
{
    static char bytes[READ_BYTES + 1];
    ssize_t size = read(connection->fd, bytes, READ_BYTES);
    if (size <= 0)
        return false;
    bytes[size] = '\0';
    if (!connection->body_left)
        connection->body_left =
            (size_t)(strstr(bytes, "\r\n\r\n") + strlen("\r\n\r\n") - bytes) +
            strtoul(strstr(bytes, "Content-Length:") + strlen("Content-Length:"), NULL, 10);
    connection->body_left -= (size_t)size;
    const struct text answer = TEXT("HTTP/1.1 204 No Content\r\n\r\n");
    return connection->body_left || write(connection->fd, answer.data, answer.size) > 0;
}

static void *serve(void *context)
{
    int listener = GPOINTER_TO_INT(context);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    struct connection *connections = g_new0(struct connection, MIN(files.rlim_cur, 1 << 20));
    int poller = epoll_create1(EPOLL_CLOEXEC);
    epoll_ctl(poller, EPOLL_CTL_ADD, listener, &(struct epoll_event){EPOLLIN, {.fd = listener}});
    for (struct epoll_event event;;) {
        if (epoll_wait(poller, &event, 1, -1) != 1)
            continue;
        int fd = event.data.fd;
        if (fd != listener) {
            if (!read_request(&connections[fd]))
                close(fd);
        } else if ((fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
            connections[fd] = (struct connection){.fd = fd};
            epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}});
        }
    }
    return NULL;
}

int hosts_start_healthy(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    int port = 0;
    g_thread_unref(g_thread_new("hosts", serve, GINT_TO_POINTER(listen_on_loopback(&port))));
    return port;
}

int hosts_start_hung(void)
{
    int port = 0;
    listen_on_loopback(&port);
    return port;
}
