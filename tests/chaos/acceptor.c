#include "tests/chaos/acceptor.h"

#include "tests/support/require.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

static void serve_one(void *socket, void *context)
{
    const struct acceptor *acceptor = context;
    acceptor->serve(acceptor->context, GPOINTER_TO_INT(socket));
    close(GPOINTER_TO_INT(socket));
}

static void *accept_all(void *context)
{
    struct acceptor *acceptor = context;
    for (int socket; (socket = accept4(acceptor->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        g_thread_pool_push(acceptor->servers, GINT_TO_POINTER(socket), NULL);
    require(errno == EINVAL, "accept: %s", g_strerror(errno));
    return NULL;
}

void acceptor_start(struct acceptor *acceptor, void (*serve)(void *context, int socket),
                    void *context)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
                listen(listener, SOMAXCONN) == 0 &&
                getsockname(listener, (struct sockaddr *)&address, &size) == 0,
            "cannot listen: %s", g_strerror(errno));
    setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    *acceptor = (struct acceptor){serve, context, ntohs(address.sin_port), listener, NULL, NULL};
    acceptor->servers = g_thread_pool_new(serve_one, acceptor, -1, false, NULL);
    acceptor->thread = g_thread_new("acceptor", accept_all, acceptor);
}

void acceptor_stop(struct acceptor *acceptor)
{
    shutdown(acceptor->listener, SHUT_RDWR);
    g_thread_join(acceptor->thread);
    g_thread_pool_free(acceptor->servers, false, true);
    close(acceptor->listener);
}
