#include "daemon/http/hatch.h"

#include <event2/event.h>
#include <fcntl.h>
#include <unistd.h>

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

bool hatch_open(struct hatch *hatch, struct evhttp *server)
{
    *hatch = (struct hatch){{.sun_family = AF_UNIX}, sizeof hatch->address};
    struct sockaddr *address = (struct sockaddr *)&hatch->address;
    int fd = open_socket();
    if (fd < 0)
        return false;
    /* Given no name, the kernel picks one outside the file system. */
    if (bind(fd, address, sizeof(sa_family_t)) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, address, &hatch->size) == 0 && evhttp_accept_socket(server, fd) == 0)
        return true;
    close(fd);
    return false;
}

bool hatch_knock(const struct hatch *hatch)
{
    int fd = open_socket();
    if (fd < 0)
        return false;
    bool is_heard = connect(fd, (const struct sockaddr *)&hatch->address, hatch->size) == 0;
    close(fd);
    return is_heard;
}

bool hatch_swap(struct bufferevent *stand_in, int fd)
{
    /* epoll watches the file, not the number. */
    return bufferevent_disable(stand_in, EV_READ | EV_WRITE) == 0 &&
           dup3(fd, bufferevent_getfd(stand_in), O_CLOEXEC) >= 0 &&
           bufferevent_enable(stand_in, EV_READ) == 0;
}
