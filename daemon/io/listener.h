#pragma once

#include "daemon/io/connections.h"

#include <netdb.h>

struct listener {
    struct connections *connections;
    struct evconnlistener *socket;
    struct event *resume;
    char address[NI_MAXHOST + NI_MAXSERV]; /* as bound, with the real port */
};

/* Bind HOST:PORT. Clients wait in the kernel's backlog until the loop runs. Deinit either way. */
bool listener_init(struct listener *listener, struct connections *connections, const char *address,
                   struct refusal *refusal);
/* Can be called twice. */
void listener_deinit(struct listener *listener);
