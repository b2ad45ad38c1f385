#include "daemon/io/listener.h"

#include <errno.h>
#include <event2/listener.h>
#include <stdio.h>
#include <stdlib.h>

enum { BACKLOG = 4096, REST_AFTER_ERROR_US = 100 * 1000 };

static void on_accept(struct evconnlistener *socket, evutil_socket_t fd, struct sockaddr *peer,
                      int peer_size, void *context)
{
    (void)socket;
    (void)peer;
    (void)peer_size;
    connections_add(((struct listener *)context)->connections, fd);
}

/* Out of descriptors, the socket stays readable, and trying again at once would spin. */
static void on_error(struct evconnlistener *socket, void *context)
{
    log_write(LOG_LEVEL_WARNING, "cannot accept a connection: %s", strerror(errno));
    evconnlistener_disable(socket);
    event_add(((struct listener *)context)->resume,
              &(struct timeval){.tv_usec = REST_AFTER_ERROR_US});
}

static void resume(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    evconnlistener_enable(((struct listener *)context)->socket);
}

static bool resolve(const char *address, struct addrinfo **found, struct refusal *refusal)
{
    const char *colon = strrchr(address, ':');
    char *end = NULL;
    if (!colon || colon == address || strtoul(colon + 1, &end, 10) > UINT16_MAX ||
        end == colon + 1 || *end)
        return refuse(refusal, ERROR_SYNTAX, "it must be HOST:PORT, such as 127.0.0.1:7733");
    bool bracketed = address[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * bracketed,
             address + bracketed);
    int error = getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, found);
    return !error || refuse(refusal, ERROR_UNKNOWN, "%s", gai_strerror(error));
}

static void describe(struct listener *listener)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[INET6_ADDRSTRLEN] = "";
    char port[NI_MAXSERV] = "";
    getsockname(evconnlistener_get_fd(listener->socket), (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(listener->address, sizeof listener->address,
             bound.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

bool listener_init(struct listener *listener, struct connections *connections, const char *address,
                   struct refusal *refusal)
{
    *listener = (struct listener){.connections = connections};
    struct addrinfo *found = NULL;
    if (!resolve(address, &found, refusal))
        return false;
    listener->resume = evtimer_new(connections->base, resume, listener);
    listener->socket =
        evconnlistener_new_bind(connections->base, on_accept, listener,
                                LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                                BACKLOG, found->ai_addr, (int)found->ai_addrlen);
    int error = errno;
    freeaddrinfo(found);
    if (!listener->socket || !listener->resume)
        return refuse(refusal, ERROR_IO, "%s%s", strerror(error),
                      error == EADDRINUSE ? "; stop what is using it, or choose another --listen"
                                          : "");
    evconnlistener_set_error_cb(listener->socket, on_error);
    describe(listener);
    return true;
}

void listener_deinit(struct listener *listener)
{
    if (listener->socket)
        evconnlistener_free(listener->socket);
    if (listener->resume)
        event_free(listener->resume);
    listener->socket = NULL;
    listener->resume = NULL;
}
