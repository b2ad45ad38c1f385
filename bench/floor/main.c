/* The least that a durable server can do: read, overwrite blocks that were written before, sync,
 * and answer OK for every two lines. Usage: floor PORT FILE */

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    FILE_BYTES = 16 * 1024 * 1024,
    BLOCK_BYTES = 4096,
    SOCKETS_MAX = 256,
    READ_BYTES_MAX = FILE_BYTES / SOCKETS_MAX,
    LINES_PER_REQUEST = 2,
};

static const char ok[] = {'O', 'K', '\r', '\n'};
static char batch[FILE_BYTES];
static char answers[READ_BYTES_MAX * sizeof ok];
static size_t lines_unanswered[SOCKETS_MAX];

static void store(int file, size_t size, off_t offset)
{
    if (pwrite(file, batch, size, offset) != (ssize_t)size)
        err(EXIT_FAILURE, "cannot write");
}

static void watch(int epoll, int socket)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = socket};
    if (socket >= SOCKETS_MAX || epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &event) != 0)
        err(EXIT_FAILURE, "cannot take a connection");
}

static int listen_on(uint16_t port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
        bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, SOCKETS_MAX) != 0)
        err(EXIT_FAILURE, "cannot listen");
    return listener;
}

static size_t take(int socket, char *to)
{
    ssize_t size = read(socket, to, READ_BYTES_MAX);
    if (size <= 0) {
        lines_unanswered[socket] = 0;
        close(socket);
        return 0;
    }
    for (char *at = to; (at = memchr(at, '\n', (size_t)(to + size - at))); at++)
        lines_unanswered[socket]++;
    return (size_t)size;
}

static void answer(int socket)
{
    size_t requests = lines_unanswered[socket] / LINES_PER_REQUEST;
    lines_unanswered[socket] %= LINES_PER_REQUEST;
    if (requests)
        send(socket, answers, requests * sizeof ok, MSG_NOSIGNAL);
}

int main(int count, char **arguments)
{
    if (count != 3)
        errx(EXIT_FAILURE, "usage: floor PORT FILE");
    int file = open(arguments[2], O_WRONLY | O_CREAT | O_EXCL, 0600);
    for (off_t offset = 0; offset < FILE_BYTES; offset += BLOCK_BYTES)
        store(file, BLOCK_BYTES, offset);
    for (size_t i = 0; i < sizeof answers; i += sizeof ok)
        memcpy(answers + i, ok, sizeof ok);
    int listener = listen_on((uint16_t)strtol(arguments[1], NULL, 10));
    int epoll = epoll_create1(0);
    watch(epoll, listener);

    for (size_t offset = 0;;) {
        struct epoll_event events[SOCKETS_MAX];
        int ready = epoll_wait(epoll, events, SOCKETS_MAX, -1);
        size_t size = 0;
        for (int i = 0; i < ready; i++) {
            if (events[i].data.fd == listener)
                watch(epoll, accept(listener, NULL, NULL));
            else
                size += take(events[i].data.fd, batch + size);
        }
        if (offset + size > FILE_BYTES)
            offset = 0;
        store(file, size, (off_t)offset);
        offset += size;
        if (fdatasync(file) != 0)
            err(EXIT_FAILURE, "cannot sync");
        for (int i = 0; i < ready; i++)
            answer(events[i].data.fd);
    }
}
