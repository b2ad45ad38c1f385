#pragma once

#include <glib.h>
#include <stdbool.h>

/* A free loopback port, with a thread for each connection. */
struct acceptor {
    void (*serve)(void *context, int socket); /* the socket is closed afterwards */
    void *context;
    int port, listener;
    GThread *thread;
    GThreadPool *servers;
};

void acceptor_start(struct acceptor *acceptor, void (*serve)(void *context, int socket),
                    void *context);

/* Waits for the connections to end. */
void acceptor_stop(struct acceptor *acceptor);
