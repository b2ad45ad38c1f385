#include "client/cli/worker/sink.h"

#include <errno.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

struct sink sink_of(int fd)
{
    struct stat status = {0};
    fstat(fd, &status);
    return (struct sink){fd, S_ISREG(status.st_mode)    ? SINK_FILE
                             : S_ISFIFO(status.st_mode) ? SINK_PIPE
                             : S_ISSOCK(status.st_mode) ? SINK_SOCKET
                                                        : SINK_DEVICE};
}

static int poll_errors(int fd)
{
    struct pollfd watched = {.fd = fd};
    return poll(&watched, 1, 0) > 0 ? watched.revents : 0;
}

/* A pipe keeps its unread bytes after its reader has gone. They are counted second, so that a
 * reader that takes them all and exits is not taken for one that left them. */
static int confirm_pipe(int fd)
{
    int unread = 0, closed = poll_errors(fd);
    if (ioctl(fd, FIONREAD, &unread) != 0)
        return errno;
    return !unread ? 0 : closed ? EPIPE : EAGAIN;
}

/* Closing a socket drops its unread bytes, but first marks our end as reset. So the order is the
 * opposite of a pipe's. */
static int confirm_socket(int fd)
{
    int unread = 0;
    if (ioctl(fd, SIOCOUTQ, &unread) != 0)
        return errno;
    return poll_errors(fd) & POLLERR ? EPIPE : unread ? EAGAIN : 0;
}

int sink_confirm(struct sink sink)
{
    switch (sink.kind) {
    case SINK_FILE:
        return fdatasync(sink.fd) == 0 ? 0 : errno;
    case SINK_PIPE:
        return confirm_pipe(sink.fd);
    case SINK_SOCKET:
        return confirm_socket(sink.fd);
    case SINK_DEVICE:
        break;
    }
    return 0;
}
