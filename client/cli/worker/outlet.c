#include "client/cli/worker/outlet.h"

#include "client/cli/output/output.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

struct pollfd outlet_watch(const struct outlet *outlet)
{
    return (struct pollfd){.fd = buffer_size(&outlet->waiting) ? outlet->fd : -1,
                           .events = POLLOUT};
}

/* O_NONBLOCK would be shared with the shell and with other programs. Instead: a pipe that polls as
 * writable has room for PIPE_BUF bytes. */
void outlet_write(struct outlet *outlet)
{
    struct pollfd watched = outlet_watch(outlet);
    while (buffer_size(&outlet->waiting) && poll(&watched, 1, 0) > 0) {
        struct text bytes = contents_of(&outlet->waiting);
        ssize_t written =
            write(outlet->fd, bytes.data, bytes.size < PIPE_BUF ? bytes.size : PIPE_BUF);
        if (written < 0 && errno == EAGAIN)
            return;
        if (written < 0)
            outlet->error = errno;
        buffer_take(&outlet->waiting, written < 0 ? bytes.size : (size_t)written);
    }
}
