#include "client/cli/worker/writer.h"

#include "client/cli/output/output.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

struct pollfd writer_watch(const struct writer *writer)
{
    return (struct pollfd){.fd = buffer_size(&writer->waiting) ? writer->fd : -1,
                           .events = POLLOUT};
}

/* O_NONBLOCK would be shared with the shell and with other programs. Instead: a pipe that polls as
 * writable has room for PIPE_BUF bytes. */
void writer_write(struct writer *writer)
{
    struct pollfd watched = writer_watch(writer);
    while (buffer_size(&writer->waiting) && poll(&watched, 1, 0) > 0) {
        struct text bytes = contents_of(&writer->waiting);
        ssize_t written =
            write(writer->fd, bytes.data, bytes.size < PIPE_BUF ? bytes.size : PIPE_BUF);
        if (written < 0 && errno == EAGAIN)
            return;
        if (written < 0)
            writer->error = errno;
        buffer_take(&writer->waiting, written < 0 ? bytes.size : (size_t)written);
    }
}
