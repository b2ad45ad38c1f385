#include "daemon/net/port.h"

#include <errno.h>
#include <event2/util.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { BACKLOG = 4096, SOCKET_FILE_MODE = 0660 };

static const char *path_of(const struct socket_address *address)
{
    return ((const struct sockaddr_un *)&address->storage)->sun_path;
}

static bool resolve_path(struct text path, struct socket_address *resolved, struct error *err)
{
    struct sockaddr_un *un = (struct sockaddr_un *)&resolved->storage;
    if (path.size >= sizeof un->sun_path)
        return error_set(err, ERROR_TOO_BIG, "a Unix socket's path is at most %zu bytes",
                         sizeof un->sun_path - 1);
    un->sun_family = AF_UNIX;
    resolved->size = (socklen_t)(text_put(un->sun_path, path) + 1 - (char *)un);
    return true;
}

bool net_address_resolve(const struct net_address *address, struct socket_address *resolved,
                         struct error *err)
{
    *resolved = (struct socket_address){0};
    if (address->path.size)
        return resolve_path(address->path, resolved, err);
    char host[NI_MAXHOST], port[NI_MAXSERV];
    snprintf(host, sizeof host, "%.*s", TEXT_ARGS(address->host));
    snprintf(port, sizeof port, "%.*s", TEXT_ARGS(address->port));
    struct addrinfo *found;
    int error = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (error)
        return error_set(err, ERROR_UNKNOWN, "%s", gai_strerror(error));
    memcpy(&resolved->storage, found->ai_addr, found->ai_addrlen);
    resolved->size = found->ai_addrlen;
    freeaddrinfo(found);
    return true;
}

bool socket_address_is_local(const struct socket_address *address)
{
    const struct sockaddr_in *v4 = (const struct sockaddr_in *)&address->storage;
    const struct in6_addr *v6 = &((const struct sockaddr_in6 *)&address->storage)->sin6_addr;
    switch (address->storage.ss_family) {
    case AF_INET:
        return ntohl(v4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    case AF_INET6:
        return IN6_IS_ADDR_LOOPBACK(v6) ||
               (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
    default:
        return address->storage.ss_family == AF_UNIX;
    }
}

static void describe(struct port *port)
{
    struct socket_address *bound = &port->bound;
    *bound = (struct socket_address){.size = sizeof bound->storage};
    getsockname(port->fd, (struct sockaddr *)&bound->storage, &bound->size);
    port->is_local = socket_address_is_local(bound);
    if (bound->storage.ss_family == AF_UNIX) {
        snprintf(port->name, sizeof port->name, "unix:%.108s", path_of(bound));
        return;
    }
    char host[INET6_ADDRSTRLEN * 2] = "", number[sizeof "65535"] = "";
    getnameinfo((struct sockaddr *)&bound->storage, bound->size, host, sizeof host, number,
                sizeof number, NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(port->name, sizeof port->name,
             bound->storage.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, number);
}

static int open_socket(const struct socket_address *address)
{
    return socket(address->storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* A crash leaves the file behind. Anything but a socket that nobody listens on is left alone. */
static void remove_stale_socket(const struct socket_address *address)
{
    struct stat status;
    if (lstat(path_of(address), &status) != 0 || !S_ISSOCK(status.st_mode))
        return;
    int fd = open_socket(address);
    if (fd < 0)
        return;
    if (connect(fd, (const struct sockaddr *)&address->storage, address->size) != 0 &&
        errno == ECONNREFUSED)
        unlink(path_of(address));
    close(fd);
}

static bool start_listening(struct port *port, const struct socket_address *address)
{
    int family = address->storage.ss_family;
    if (family == AF_UNIX)
        remove_stale_socket(address);
    port->fd = open_socket(address);
    if (port->fd < 0)
        return false;
    evutil_make_listen_socket_reuseable(port->fd);
    /* So that 0.0.0.0 and [::] can both be given, and each means what it says. */
    if (family == AF_INET6)
        evutil_make_listen_socket_ipv6only(port->fd);
    if (bind(port->fd, (const struct sockaddr *)&address->storage, address->size) != 0)
        return false;
    describe(port);
    port->owns_file = family == AF_UNIX;
    return (!port->owns_file || chmod(path_of(address), SOCKET_FILE_MODE) == 0) &&
           listen(port->fd, BACKLOG) == 0;
}

bool port_bind(struct port *port, const struct net_address *address, struct error *err)
{
    *port = (struct port){.fd = -1, .is_tls = address->is_tls};
    struct socket_address resolved;
    if (!net_address_resolve(address, &resolved, err))
        return false;
    if (start_listening(port, &resolved))
        return true;
    int error = errno;
    port_close(port);
    return error_set(err, ERROR_IO, "%s%s", strerror(error),
                     error == EADDRINUSE ? "; stop what is using it, or choose another address"
                                         : "");
}

bool port_adopt(struct port *port, int fd, bool is_tls, struct error *err)
{
    *port = (struct port){.fd = -1, .is_tls = is_tls};
    int listens = 0;
    getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
    if (!listens)
        return error_set(err, ERROR_IO,
                         "it is not a listening socket; use ListenStream= and Accept=no");
    port->fd = fd;
    evutil_make_socket_nonblocking(fd);
    describe(port);
    return true;
}

void port_close(struct port *port)
{
    if (port->owns_file)
        unlink(path_of(&port->bound));
    if (port->fd >= 0)
        close(port->fd);
    port->fd = -1;
    port->owns_file = false;
}
